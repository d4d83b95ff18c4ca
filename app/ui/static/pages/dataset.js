import { call, get } from "../api.js";
import { go, h, url } from "../dom.js";
import { counted, isOrdered, number, percent } from "../format.js";
import { badge, button, card, confirmed, field, heading, notes, plot, select, spark, table } from "../parts.js";
import { trainCard } from "./training.js";

export async function datasetPage(me, id) {
  const path = url`/v1/datasets/${id}`;
  const [dataset, first, algorithms] = await Promise.all([path, `${path}/rows?limit=8`, "/v1/algorithms"].map(get));
  const ticks = dataset.columns.map((column) =>
    h("input", { type: "checkbox", checked: !column.identifier, ariaLabel: `Use ${column.name}` }),
  );
  const remove = async () => {
    if (!(await confirmed("Delete this data set?", "One that a version learned from is not deleted.", "Delete")))
      return;
    await call("DELETE", path);
    go("#/datasets");
  };
  const training = trainCard(me, dataset, ticks, algorithms.items);
  const columns = table(
    ["Use", "Column", "Type", "Missing", "Distinct", "Spread", "Values"],
    dataset.columns.map((column, at) => [ticks[at], ...described(column, dataset.rows)]),
  );
  columns.onchange = training.update;
  return [
    heading(
      dataset.name ?? dataset.id,
      `${counted(dataset.rows, "row")} · ${counted(dataset.columns.length, "column")}`,
      button("Delete", remove),
    ),
    notes(dataset.warnings),
    h(".pair", training, scatter(path, dataset)),
    card("Columns", columns),
    card(
      "The first rows, as they were understood",
      table(
        first.columns,
        first.data.map((row) => row.map((cell) => (cell == null ? h("span.soft", "missing") : String(cell)))),
      ),
    ),
  ];
}

function described(column, rows) {
  const { histogram, commonest } = column;
  const entries =
    commonest?.map(({ level, count }) => [count, `${level}: ${count}`]) ??
    histogram?.counts.map((count, at) => [count, `from ${number(histogram.edges[at])}: ${count}`]);
  return [
    h("strong", column.name),
    h(
      ".row",
      badge(column.type, column.type === "categorical" ? null : "info"),
      column.identifier && badge("id", "warn"),
    ),
    column.missing ? percent(column.missing / rows) : "–",
    number(column.distinct),
    spark(entries ?? []),
    commonest ? commonest.map(({ level }) => level).join(", ") : `${number(column.min)} to ${number(column.max)}`,
  ];
}

function scatter(path, { columns }) {
  const numbers = columns
    .filter((column) => isOrdered(column) && !column.identifier && column.distinct > 2)
    .map(({ name }) => name);
  if (numbers.length < 2) return null;
  const names = columns.map(({ name }) => name);
  const controls = {
    x: field("Across", select(numbers)),
    y: field("Up", select(numbers, numbers[1])),
    color: field("Colour", select(names, names.at(-1))),
  };
  return plot(`${path}/plots/scatter.svg`, "Scatter plot", controls);
}

import { call, get, getAll } from "../api.js";
import { go, h, url } from "../dom.js";
import { count, counted, isOrdered, numbersLike, percent } from "../format.js";
import { button, confirmed } from "../parts/actions.js";
import { badge, card, field, heading, select, soft } from "../parts/basics.js";
import { notes } from "../parts/faults.js";
import { readingForm, rereading } from "../parts/files.js";
import { plot, spark } from "../parts/plots.js";
import { longTable, table } from "../parts/tables.js";
import { datasetName, sources, startUpload } from "./datasets.js";
import { trainCard } from "./training.js";

const [FIRST_ROWS, FIRST_COLUMNS, MOST_WARNINGS, MOST_LEVELS] = [8, 100, 20, 5];
/** By a data set's id, the names of the columns to train on. They outlast the page. */
const ticked = new Map();

export async function datasetPage(me, id) {
  const path = url`/v1/datasets/${id}`;
  const [dataset, algorithms, models] = await Promise.all([get(path), get("/v1/algorithms"), getAll("/v1/models")]);
  if (!ticked.has(id)) ticked.set(id, new Set(dataset.columns.filter((one) => !one.identifier).map((one) => one.name)));
  const training = trainCard(me, dataset, ticked.get(id), algorithms.items, models);
  const remove = async () => {
    const detail = "One that a version learned from is not deleted.";
    if (!(await confirmed("Delete this data set?", detail, "Delete"))) return;
    await call("DELETE", path);
    go("#/datasets");
  };
  const size = `${counted(dataset.rows, "row")} · ${counted(dataset.columns.length, "column")}`;
  return [
    heading(datasetName(dataset), size, button("Delete", remove)),
    howItWasRead(dataset),
    h(".pair", training, scatter(path, dataset)),
    card("Columns", columnsTable(dataset, ticked.get(id), training.update)),
    await firstRows(path),
  ];
}

/** While its file is at hand, each remedy is a button. */
function howItWasRead({ id, warnings }) {
  const source = sources.get(id);
  const read = (options) => startUpload(source.file, options);
  const more = warnings.length - MOST_WARNINGS;
  return [
    notes(warnings.slice(0, MOST_WARNINGS), source && rereading(source.options, read)),
    more > 0 && soft(`And ${counted(more, "more warning")}.`),
    source
      ? readingForm("Read it again", source.options, read)
      : soft("To read it in another way, drop the file again."),
  ];
}

function columnsTable({ columns, rows }, used, onChange) {
  const tick = ({ name }) => {
    const box = h("input", { type: "checkbox", checked: used.has(name), ariaLabel: `Use ${name}` });
    box.onchange = () => {
      used[box.checked ? "add" : "delete"](name);
      onChange();
    };
    return box;
  };
  const headings = ["Use", "Column", "Type", "Missing", "Distinct", "Spread", "Values"];
  const cellsOf = (column) => [tick(column), ...described(column, rows)];
  return longTable(headings, columns, cellsOf, ({ name }) => name, "column");
}

function described(column, rows) {
  const { histogram, commonest, min, max } = column;
  const written = numbersLike([min, max]);
  const entries =
    commonest?.map((one) => [one.count, `${one.level}: ${count(one.count)}`]) ??
    histogram?.counts.map((size, at) => [size, `from ${written(histogram.edges[at])}: ${count(size)}`]);
  const levels = commonest?.slice(0, MOST_LEVELS).map(({ level }) => level);
  const type = badge(column.type, column.type === "categorical" ? undefined : "info");
  return [
    h("strong", column.name),
    h(".row", type, column.identifier && badge("id", "warn")),
    column.missing ? percent(column.missing / rows) : "–",
    count(column.distinct),
    spark(entries ?? []),
    levels
      ? [...levels, ...(column.distinct > levels.length ? ["…"] : [])].join(", ")
      : [...new Set([min, max].map(written))].join(" to "),
  ];
}

async function firstRows(path) {
  const { columns, data } = await get(`${path}/rows?limit=${FIRST_ROWS}`);
  const shown = (cell) => (cell == null ? h("span.soft", "missing") : String(cell));
  const rows = data.map((row) => row.slice(0, FIRST_COLUMNS).map(shown));
  return card(
    "The first rows, as they were understood",
    table(columns.slice(0, FIRST_COLUMNS), rows),
    columns.length > FIRST_COLUMNS && soft(`The first ${FIRST_COLUMNS} of ${counted(columns.length, "column")}.`),
  );
}

function scatter(path, { columns }) {
  const isMeasure = (column) => isOrdered(column) && !column.identifier && column.distinct > 2;
  const [names, numbers] = [columns, columns.filter(isMeasure)].map((some) => some.map(({ name }) => name));
  if (numbers.length < 2) return null;
  const fields = {
    x: field("Across", select(numbers)),
    y: field("Up", select(numbers, numbers[1])),
    color: field("Colour", select(names, names.at(-1))),
  };
  return plot(`${path}/plots/scatter.svg`, "Scatter plot", fields);
}

import { call, get } from "../api.js";
import { go, h, url } from "../dom.js";
import { counted, number, percent } from "../format.js";
import {
  badge,
  button,
  card,
  confirmed,
  curl,
  field,
  form,
  heading,
  notes,
  plot,
  select,
  spark,
  table,
} from "../parts.js";

const ALGORITHMS = [
  ["auto", "Try several, keep the best"],
  ["logistic", "Logistic regression"],
  ["cart", "CART tree"],
  ["c45", "C4.5 tree"],
  ["id3", "ID3 tree"],
  ["oblique", "Oblique tree"],
  ["forest", "Random forest"],
];

export async function datasetPage(me, id) {
  const path = url`/v1/datasets/${id}`;
  const [dataset, first] = await Promise.all([get(path), get(`${path}/rows?limit=8`)]);
  const ticks = dataset.columns.map((column) =>
    h("input", { type: "checkbox", checked: !column.identifier, ariaLabel: `Use ${column.name}` }),
  );
  const remove = async () => {
    if (!(await confirmed("Delete this data set?", "One that a version learned from is not deleted.", "Delete")))
      return;
    await call("DELETE", path);
    go("#/datasets");
  };
  const training = trainCard(me, dataset, ticks);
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
    .filter((column) => column.type !== "categorical" && !column.identifier && column.distinct > 2)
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

function trainCard(me, dataset, ticks) {
  const names = dataset.columns.map(({ name }) => name);
  const stem = (dataset.name ?? "")
    .replace(/\.[a-z]+$/i, "")
    .replace(/[^\p{L}\p{N}_.-]+/gu, "-")
    .replace(/^[.-]+/, "");
  const model = h("input", { required: true, maxLength: 128, value: me.models?.[0] ?? (stem || "model") });
  const target = select(names, names.at(-1));
  const algorithm = select(ALGORITHMS);
  const pruning = select([["", "Default"], "none", "pre", "post", "pessimistic", "cost_complexity"]);
  const depth = h("input", { type: "number", min: 1, placeholder: "No limit" });
  const l2 = h("input", { type: "number", min: 0, step: "any", placeholder: "1" });
  const balance = select([
    ["", "As they are"],
    ["balanced", "Balanced"],
  ]);
  const calibration = select([["", "None"], "platt", "isotonic", "binning"]);
  const threshold = select([
    ["", "Most probable class"],
    ["f1", "Best F1"],
    ["youden", "Best Youden's J"],
  ]);

  const request = () => {
    const kind = algorithm.value;
    l2.disabled = kind !== "logistic";
    depth.disabled = ["auto", "logistic"].includes(kind);
    pruning.disabled = depth.disabled || kind === "forest";
    const given = (control, read = String) => (control.value && !control.disabled ? read(control.value) : undefined);
    const used = names.filter((name, at) => ticks[at].checked && name !== target.value);
    const asFound = dataset.columns.every((column, at) => ticks[at].checked === !column.identifier);
    const body = {
      dataset: dataset.id,
      target: target.value,
      algorithm: kind,
      features: asFound ? undefined : used,
      class_weight: given(balance),
      calibration: given(calibration),
      threshold: given(threshold),
      params: { pruning: given(pruning), max_depth: given(depth, Number), l2: given(l2, Number) },
    };
    return ["POST", url`/v1/models/${model.value}/train`, body];
  };
  const command = curl(request);
  const more = [
    field("Pruning", pruning),
    field("Greatest depth", depth),
    field("Ridge penalty", l2),
    field("Class weights", balance),
    field("Calibration", calibration),
    field("Threshold", threshold),
  ];
  const content = form(
    "Train",
    async () => go(url`#/jobs/${(await call(...request())).id}`),
    field("Column to predict", target),
    field("Algorithm", algorithm),
    field("Model name", model),
    h("details", h("summary", "More options"), h(".fields", more)),
  );
  content.oninput = command.update;
  return Object.assign(card("Train a model", content, command), { update: command.update });
}

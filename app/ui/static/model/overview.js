import { get, save, send } from "../api.js";
import { h, url } from "../dom.js";
import { counted, honestMetrics, metricKeys, metricName, metricValue, number } from "../format.js";
import { badge, button, card, field, link, notes, plot, select, soft, table } from "../parts.js";

const EXPORTS = [
  ["JSON", "format=json", "json"],
  ["ONNX", "format=onnx", "onnx"],
  ["SQL for SQLite", "format=sql&dialect=sqlite", "sql"],
  ["SQL for PostgreSQL", "format=sql&dialect=postgresql", "sql"],
];
const TREE_EXPORTS = [
  ["Rules", "format=rules", "txt"],
  ["DOT", "format=dot", "dot"],
];
const TERMS_SHOWN = 300;

export async function overviewTab({ path: modelPath, version }) {
  const path = `${modelPath}/versions/${version.version}`;
  const honest = honestMetrics(version);
  return [
    honest ? tiles(honest) : soft("This version was imported, so it has no metrics."),
    notes(version.warnings),
    version.size && treePlot(path, version),
    h(".pair", plots(path, version, honest?.metrics)),
    !version.size && coefficients(await get(`${path}/coefficients`)),
    version.leaderboard && leaderboard(version.leaderboard),
    h(".pair", facts(version), exportCard(path, version)),
  ];
}

function tiles({ metrics, source }) {
  const tile = (key) => {
    const baseline = metrics[`baseline_${key}`];
    const hint = baseline == null ? null : h("span.soft", `${metricValue(key, baseline)} with no model`);
    return h(
      ".card.stack.tile",
      { title: metrics.undefined[key] ?? "" },
      h("span.soft", metricName(key)),
      h("span.figure", metricValue(key, metrics[key])),
      hint,
    );
  };
  return [
    h(".tiles", metricKeys(metrics).map(tile)),
    soft(`Measured on ${counted(metrics.rows, "row")}, by ${source}.`),
  ];
}

function treePlot(path, version) {
  const whole = (label, min, placeholder, max = 1e9) =>
    field(label, h("input", { type: "number", min, max, placeholder }));
  const controls = { depth: whole("Levels shown", 1, "What fits"), root: whole("From node", 0, "The root") };
  if (version.params.trees > 1) controls.index = whole("Tree of the forest", 0, "0", version.params.trees - 1);
  return plot(`${path}/plots/tree.svg`, "The tree", controls, true);
}

function plots(path, version, metrics) {
  const draw = (kind, description, controls) => plot(`${path}/plots/${kind}.svg`, description, controls);
  const numeric = new Set(version.features.filter(({ type }) => type !== "categorical").map(({ name }) => name));
  const numbers = [...new Set([...Object.keys(version.importances ?? {}), ...numeric])].filter((name) =>
    numeric.has(name),
  );
  return [
    !version.size && draw("coefficients", "Coefficients"),
    version.importances && draw("importance", "Importance of the features"),
    version.classes &&
      numbers.length > 1 &&
      draw("boundary", "Decision boundary", {
        x: field("Across", select(numbers)),
        y: field("Up", select(numbers, numbers[1])),
      }),
    metrics?.confusion_matrix && draw("confusion", "Confusion matrix"),
    metrics?.roc && draw("roc", "ROC curve"),
    metrics?.calibration && draw("calibration", "Calibration"),
    version.convergence && draw("loss", "Loss by iteration"),
  ];
}

function coefficients({ terms }) {
  const tested = terms.some((term) => term.p_value != null);
  const cellsOf = (term) => [
    term.term,
    String(term.class),
    ...[term.coefficient, term.standardized, term.odds_ratio].map(number),
    ...(tested
      ? [term.p_value == null ? "–" : `${number(term.ci_low)} to ${number(term.ci_high)}`, number(term.p_value)]
      : []),
  ];
  const headings = [
    "Term",
    "Class",
    "Coefficient",
    "Standardised",
    "Odds ratio",
    ...(tested ? ["95% interval", "p"] : []),
  ];
  const cut = terms.length > TERMS_SHOWN && soft(`The first ${TERMS_SHOWN} of ${counted(terms.length, "term")}.`);
  return card("Coefficients", table(headings, terms.slice(0, TERMS_SHOWN).map(cellsOf)), cut);
}

function leaderboard(entrants) {
  const keys = metricKeys(entrants[0].metrics);
  const cellsOf = ({ algorithm, chosen, metrics }) => [
    h(".row", algorithm, chosen && badge("chosen", "good")),
    ...keys.map((key) => metricValue(key, metrics[key])),
  ];
  return card("What was tried", table(["Algorithm", ...keys.map(metricName)], entrants.map(cellsOf)));
}

function facts(version) {
  const { size, dataset } = version;
  const rows = [
    ["Data set", dataset && link(url`#/datasets/${dataset}`, dataset)],
    ["Size", size && `${counted(size.nodes, "node")}, depth ${size.depth}`],
    ["Positive class", version.positive_class?.toString()],
    ["Threshold", version.threshold],
    ["Calibration", version.calibration],
    ["Time to fit", dataset && `${number(version.fit_seconds)} s`],
    ...Object.entries(version.params),
  ];
  const known = rows.filter(([, value]) => value != null && value.length !== 0);
  return card(
    "How it was made",
    table(
      ["Setting", "Value"],
      known.map(([name, value]) => [name, value instanceof Node ? value : String(number(value))]),
    ),
  );
}

function exportCard(path, version) {
  const download = ([text, query, ending]) =>
    button(text, async () =>
      save(await send("GET", `${path}/export?${query}`), `${version.model}-v${version.version}.${ending}`),
    );
  const formats = [...EXPORTS, ...(version.size ? TREE_EXPORTS : [])];
  return card(
    "Take it with you",
    soft("An export gives the same answers as this service, or is refused with the reason."),
    h(".row", formats.map(download)),
  );
}

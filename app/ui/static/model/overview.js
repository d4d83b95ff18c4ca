import { get, save, send } from "../api.js";
import { h, url } from "../dom.js";
import { counted, honestMetrics, inline, isOrdered, metricKeys, metricName, metricValue, number, sentenceCase } from "../format.js";
import { badge, button, card, field, link, notes, plot, select, soft, table } from "../parts.js";
import { shapeCards } from "./shapes.js";
import { viewCards } from "./views.js";

/** The plots that have a title of their own, in their order on the page. Any other comes before them. */
const PLOT_TITLES = new Map([
  ["coefficients", "Coefficients"],
  ["importance", "Importance of the features"],
  ["dependence", "How the answer depends on a feature"],
  ["boundary", "Decision boundary"],
  ["confusion", "Confusion matrix"],
  ["roc", "ROC curve"],
  ["calibration", "Calibration"],
  ["loss", "Loss by iteration"],
]);
/** A format's buttons, each with its further options, where its name would not do. */
const DOWNLOADS = new Map([
  ["rules", [["Rules"]]],
  [
    "sql",
    [
      ["SQL for SQLite", { dialect: "sqlite" }],
      ["SQL for PostgreSQL", { dialect: "postgresql" }],
    ],
  ],
]);
const CONTROLS = new Map([
  ["boundary", axes],
  ["dependence", (version) => ({ feature: field("Feature", select(byImportance(version, isNoText))) })],
]);
const isNoText = ({ type }) => type !== "text";

export async function overviewTab({ path: modelPath, version }) {
  const path = `${modelPath}/versions/${version.version}`;
  const honest = honestMetrics(version);
  return [
    honest ? tiles(honest, version.metrics.shuffled) : soft("This version was imported, so it has no metrics."),
    notes(version.warnings),
    version.plots.includes("tree") && (await treePlot(path, version)),
    version.views.includes("shapes") && (await shapeCards(path, version)),
    h(".pair", plots(path, version)),
    await viewCards(path, version),
    version.leaderboard && leaderboard(version),
    h(".pair", facts(version), exportCard(path, version)),
  ];
}

function tiles({ metrics, source }, shuffled) {
  const tile = (key) => {
    const baseline = metrics[`baseline_${key}`];
    const hint = baseline == null ? null : h("span.soft", `${metricValue(key, baseline)} with no model`);
    const error = metrics.standard_error?.[key];
    return h(
      ".card.stack.tile",
      { title: metrics.undefined[key] ?? "" },
      h("span.soft", metricName(key)),
      h("span.figure", metricValue(key, metrics[key])),
      error == null ? null : h("span.soft", { title: "Standard error" }, `± ${metricValue(key, error)}`),
      hint,
      shuffled?.[key] != null && h("span.soft", `${metricValue(key, shuffled[key])} with shuffled rows`),
    );
  };
  return [
    h(".tiles", metricKeys(metrics).map(tile)),
    soft(`Measured on ${counted(metrics.rows, "row")}, by ${source}.`),
  ];
}

async function treePlot(path, version) {
  const whole = (label, min, placeholder) => field(label, h("input", { type: "number", min, max: 1e9, placeholder }));
  const controls = { depth: whole("Levels shown", 1, "What fits"), root: whole("From node", 0, "The root") };
  // Where a model is too much to read, the plot shows one of its many trees.
  const { readable } = (await get("/v1/algorithms")).items.find(({ name }) => name === version.algorithm);
  if (!readable) controls.index = whole("Which tree", 0, "0");
  return plot(`${path}/plots/tree.svg`, "The tree", controls, { wide: true });
}

function plots(path, version) {
  const order = [...PLOT_TITLES.keys()];
  const names = version.plots.filter((name) => !["tree", "shape"].includes(name));
  names.sort((a, b) => order.indexOf(a) - order.indexOf(b));
  return names.map((name) => {
    const title = PLOT_TITLES.get(name) ?? sentenceCase(name);
    return plot(path + url`/plots/${name}.svg`, title, CONTROLS.get(name)?.(version) ?? {});
  });
}

/** The names of the features that pass a test, the most important first. */
function byImportance({ features, importances }, passes) {
  const passing = new Set(features.filter(passes).map(({ name }) => name));
  const ranked = Object.keys(importances ?? {}).filter((name) => passing.has(name));
  return [...new Set([...ranked, ...passing])];
}

function axes(version) {
  const names = byImportance(version, isOrdered);
  return { x: field("Across", select(names)), y: field("Up", select(names, names[1])) };
}

function leaderboard({ leaderboard: entrants, trade_off: tradeOff }) {
  const keys = metricKeys(entrants[0].metrics);
  const cellsOf = ({ algorithm, chosen, dropped, metrics }) => [
    h(".row", algorithm, chosen && badge("chosen", "good"), dropped && badge("dropped")),
    ...keys.map((key) => metricValue(key, metrics[key])),
  ];
  return card(
    "What was tried",
    tradeOff && h("p", tradeOff.text),
    table(["Algorithm", ...keys.map(metricName)], entrants.map(cellsOf)),
    entrants.some(({ dropped }) => dropped) &&
      soft("Those that were dropped fell far behind on a part of the rows, and have only their scores there."),
  );
}

function chosenPenalties({ categories, ...numbers }) {
  const chosen = [...Object.entries(numbers), ...Object.entries(categories)].filter(([, penalty]) => penalty != null);
  return chosen.map(([name, penalty]) => `${name} ${number(penalty)}`).join(", ");
}

function facts(version) {
  const { size, dataset } = version;
  const rows = [
    ["Data set", dataset && link(url`#/datasets/${dataset}`, dataset)],
    ["Made by", version.imported_from],
    ["Rows kept together by", version.metrics.evaluation?.group_by],
    ["Tested on later rows by", version.metrics.evaluation?.order_by],
    ["Dates", version.dates.map(({ description }) => description).join(" ")],
    ["Texts", version.texts.map(({ description }) => description).join(" ")],
    ["Size", size ?? version.extent],
    ["Trees", version.boosting?.trees],
    ["Rate of learning", version.boosting?.learning_rate],
    ["Positive class", version.positive_class?.toString()],
    ["Threshold", version.threshold],
    ["Calibration", version.calibration],
    ["Time to fit", version.fit_seconds && `${number(version.fit_seconds)} s`],
    ...Object.entries(version.params),
    ["Chosen l2", version.chosen_l2 && chosenPenalties(version.chosen_l2)],
  ];
  const known = rows.filter(([, value]) => value != null && value.length !== 0);
  return card(
    "How it was made",
    table(
      ["Setting", "Value"],
      known.map(([name, value]) => [name, h(".wrapped", value instanceof Node ? value : inline(value))]),
    ),
  );
}

function exportCard(path, version) {
  const download = (format, text, options) =>
    button(text, async () => {
      const response = await send("GET", `${path}/export?${new URLSearchParams({ format, ...options })}`);
      const [, name] = response.headers.get("Content-Disposition").split("filename*=UTF-8''");
      await save(response, decodeURIComponent(name));
    });
  const buttonsOf = (format) =>
    (DOWNLOADS.get(format) ?? [[format.toUpperCase()]]).map(([text, options]) => download(format, text, options));
  return card(
    "Take it with you",
    soft("An export gives the same answers as this service, or is refused with the reason."),
    h(".row", version.exports.map(buttonsOf)),
  );
}

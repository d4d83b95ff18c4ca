import { get } from "../api.js";
import { h, url } from "../dom.js";
import { counted, isOrdered, metricKeys, metricName, metricValue, sentenceCase, unseenMetrics } from "../format.js";
import { badge, card, field, select, soft } from "../parts/basics.js";
import { notes } from "../parts/faults.js";
import { plot } from "../parts/plots.js";
import { table } from "../parts/tables.js";
import { descriptionCard, exportCard, factsCard } from "./about.js";
import { tiles } from "./measures.js";
import { shapeCards } from "./shapes.js";
import { treeCards } from "./tree.js";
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
const FIELDS_OF_PLOTS = {
  boundary: (version) => {
    const names = byImportance(version, isOrdered);
    return { x: field("Across", select(names)), y: field("Up", select(names, names[1])) };
  },
  dependence: (version) => ({
    feature: field("Feature", select(byImportance(version, ({ type }) => type !== "text"))),
  }),
};

/** By “model/number”, the warnings of the job that made a version. Some are not the version's own. */
export const jobWarnings = new Map();

export async function overviewTab(view) {
  const { versionPath: path, version } = view;
  const { readable } = (await get("/v1/algorithms")).items.find(({ name }) => name === version.algorithm);
  return [
    scores(version),
    notes(warningsOf(view)),
    version.plots.includes("tree") && treeCards(path, version, readable),
    version.views.includes("shapes") && (await shapeCards(path, version)),
    h(".pair", plots(path, version)),
    await viewCards(path, version),
    version.leaderboard && leaderboard(version),
    h(".pair", await factsCard(version), h(".stack", exportCard(path, version), descriptionCard(view))),
  ];
}

function warningsOf({ version, alias }) {
  const ofJob = jobWarnings.get(`${version.model}/${version.version}`) ?? [];
  const stillHolds = ({ code }) => code !== "not_promoted" || alias?.version !== version.version;
  return [...new Map([...version.warnings, ...ofJob.filter(stillHolds)].map((one) => [one.message, one])).values()];
}

function scores(version) {
  const [unseen, { training, shuffled }] = [unseenMetrics(version), version.metrics];
  if (unseen) {
    const { metrics, source } = unseen;
    return [
      tiles(metrics, shuffled),
      soft(`Measured on ${counted(metrics.rows, "row")}, by ${source}. ± is a standard error.`),
    ];
  }
  if (!training) return soft("This version was imported, so it has no scores. “Evaluate” measures it on a data set.");
  const flattery = "No rows were held out. These scores are of the training rows, and new rows will get worse ones.";
  return [h("p.note", flattery), tiles(training)];
}

function plots(path, version) {
  const order = [...PLOT_TITLES.keys()];
  const names = version.plots.filter((name) => !["tree", "shape"].includes(name));
  names.sort((a, b) => order.indexOf(a) - order.indexOf(b));
  const titleOf = (name) => PLOT_TITLES.get(name) ?? sentenceCase(name);
  return names.map((name) => plot(path + url`/plots/${name}.svg`, titleOf(name), FIELDS_OF_PLOTS[name]?.(version)));
}

/** The names of the features that pass a test, the most important first. */
function byImportance({ features, importances }, passes) {
  const passing = new Set(features.filter(passes).map(({ name }) => name));
  const ranked = Object.keys(importances ?? {}).filter((name) => passing.has(name));
  return [...new Set([...ranked, ...passing])];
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
    soft(
      "Whichever wins here has had some luck. The scores at the top allow for that, so they may differ: trust those.",
    ),
    entrants.some(({ dropped }) => dropped) &&
      soft("Those that were dropped fell far behind on a part of the rows, and have only their scores there."),
  );
}

// Metrics as tiles, and as tables with a row for each segment or version.

import { h } from "../dom.js";
import { count, metricInterval, metricKeys, metricName, metricValue, numbersLike, percent } from "../format.js";
import { badge } from "../parts/basics.js";
import { table } from "../parts/tables.js";

const RATES = {
  selection_rate: "Selected",
  error_rate: "Errors",
  false_positive_rate: "False positives",
  false_negative_rate: "False negatives",
};
const MAIN_METRICS = ["log_loss", "auc", "rmse", "mae"];

/** The main metrics that any of these versions has. */
export function mainMetricsOf(measured) {
  return MAIN_METRICS.filter((key) => measured.some(({ metrics }) => metrics && key in metrics));
}

export function tiles(metrics, shuffled) {
  const tile = (key) => {
    const error = metrics.standard_error?.[key];
    const aside = (value, words) => value != null && h("span.soft", words(metricValue(key, value)));
    return h(
      ".card.stack.tile",
      h("span.soft", metricName(key)),
      h("span.figure", metricValue(key, metrics[key])),
      error != null &&
        h("span.soft", { title: "Standard error" }, `± ${metricValue(key, Number(error.toPrecision(2)))}`),
      aside(metrics[`baseline_${key}`], (baseline) => `${baseline} with no model`),
      aside(shuffled?.[key], (score) => `${score} with shuffled rows`),
      metrics.undefined[key] && h("span.soft", metrics.undefined[key]),
    );
  };
  return h(".tiles", metricKeys(metrics).map(tile));
}

/** A figure above its 95% interval, and marked if it is worse than the evaluation's. */
export function withInterval(key, { metrics, intervals, worse_in: worseIn = [] }) {
  const isWorse = /** @type {string[]} */ (worseIn).includes(key);
  const figure = h(".row", metricValue(key, metrics?.[key]), isWorse && badge("worse", "bad"));
  return h("", figure, intervals[key] && h("small.soft", metricInterval(key, intervals[key])));
}

/** What writes the means of predictions and outcomes, which are shares unless a number is predicted. */
export function meansOf(items, isRegression) {
  return isRegression ? numbersLike(items.flatMap((item) => [item.mean_prediction, item.mean_outcome])) : percent;
}

export function segmentTables(segments) {
  return [...Map.groupBy(segments, ({ column }) => column)].map(([column, own]) => {
    const all = own.map(({ metrics }) => metrics);
    const has = (key) => key in all[0];
    const keys = MAIN_METRICS.filter(has);
    const rates = Object.keys(RATES).filter(has);
    const mean = meansOf(all, has("rmse"));
    const means = has("mean_prediction") ? { mean_prediction: "Predicted", mean_outcome: "Happened" } : {};
    const cellsOf = (segment) => [
      h("strong", String(segment.value ?? "(missing)")),
      count(segment.rows),
      ...keys.map((key) => withInterval(key, segment)),
      ...Object.keys(means).map((key) => mean(segment.metrics[key])),
      ...rates.map((key) => percent(segment.metrics[key])),
    ];
    const headings = [
      column,
      "Rows",
      ...keys.map(metricName),
      ...Object.values(means),
      ...rates.map((key) => RATES[key]),
    ];
    return [h("h3", `By ${column}`), table(headings, own.map(cellsOf))];
  });
}

// Values as people read them.

const [USUAL_DIGITS, MOST_DIGITS] = [4, 15];

/** In so many digits, but with all those before the point. Anything else is left as it is. */
function withDigits(value, digits) {
  if (typeof value !== "number") return value == null ? "–" : String(value);
  const size = Math.abs(value);
  if (size >= 1e15 || (size > 0 && size < 1e-4)) return Number(value.toPrecision(digits)).toExponential();
  const rounding = size >= 10 ** (digits - 1) ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: digits };
  // Four digits have no separator, since they may be a year.
  return value.toLocaleString("en", { ...rounding, useGrouping: size >= 10_000 });
}

/** An odds ratio for one unit of a large number gets more digits, or it would read as no effect. */
export const number = (value) => withDigits(value, Math.abs(value - 1) < 0.005 ? 7 : USUAL_DIGITS);

/** What writes numbers with the digits that tell these apart: 1012.54 beside 1012.12, and 3.142 beside 27. */
export function numbersLike(values) {
  const known = values.filter(Number.isFinite);
  const [low, high] = [Math.min(...known), Math.max(...known)];
  const shared = high > low ? Math.ceil(Math.log10(Math.max(-low, high) / (high - low))) : 0;
  return (value) => withDigits(value, Math.min(Math.max(shared + 2, USUAL_DIGITS), MOST_DIGITS));
}

/** With one decimal, or as many as keep a few rows from looking like none, and nearly all from looking like all. */
export function percent(share) {
  if (share == null) return "–";
  const gap = 100 * Math.min(Math.abs(share), Math.abs(1 - share));
  return `${(100 * share).toFixed(gap > 1e-6 ? Math.max(-Math.floor(Math.log10(gap)), 1) : 1)}%`;
}

export const signed = (value) => (value > 0 ? "+" : "") + number(value).replace(/^-/, "−");
export const count = (amount) => amount.toLocaleString("en");
export const stemOf = (fileName) => fileName.replace(/(\.[a-z0-9]{1,8})?(\.gz|\.zip)?$/i, "");
export const counted = (amount, noun) => `${count(amount)} ${noun}${amount === 1 ? "" : "s"}`;
export const when = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
export const sentenceCase = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const isPlain = (value) => value === null || typeof value !== "object";

/** Any JSON value on one line. */
export function inline(value) {
  if (isPlain(value)) return number(value);
  const within = (item) => (isPlain(item) ? inline(item) : `(${inline(item)})`);
  const items = Array.isArray(value)
    ? value.map(within)
    : Object.entries(value).map(([name, item]) => `${name}: ${within(item)}`);
  return items.join(", ") || "–";
}

/** @type {Record<string, [string, (value: number) => string]>} */
const METRICS = {
  log_loss: ["Log-loss", number],
  auc: ["AUC", number],
  average_precision: ["Avg. precision", number],
  ks: ["KS", number],
  gini: ["Gini", number],
  accuracy: ["Accuracy", percent],
  balanced_accuracy: ["Bal. accuracy", percent],
  f1: ["F1", number],
  rmse: ["RMSE", number],
  mae: ["MAE", number],
  r2: ["R²", number],
};

export const metricName = (key) => METRICS[key]?.[0] ?? sentenceCase(key);
export const metricValue = (key, value) => (METRICS[key]?.[1] ?? number)(value);
export const metricInterval = (key, ends) => ends?.map((end) => metricValue(key, end)).join(" to ");
export const metricKeys = (metrics) => Object.keys(METRICS).filter((key) => key in metrics);

const METHODS = {
  loo: "leave-one-out",
  kfold: "cross-validation",
  holdout: "held-out rows",
  forward: "later periods",
  prequential: "its parent, on the new rows",
};

/** A version's metrics on rows that it has not learned from, and which those are. Null if it has none. */
export function unseenMetrics({ metrics: { evaluation, validation, out_of_bag: outOfBag }, request, seen_datasets }) {
  if (evaluation) return { metrics: evaluation, source: METHODS[evaluation.method] };
  if (validation && !seen_datasets.includes(request.validation_dataset))
    return { metrics: validation, source: "the validation set" };
  return outOfBag && { metrics: outOfBag, source: "out-of-bag rows" };
}

export const isOrdered = ({ type }) => type === "numeric" || type === "datetime";

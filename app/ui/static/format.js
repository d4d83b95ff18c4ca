// Values as people read them.

export function number(value) {
  if (typeof value !== "number") return value ?? "–";
  const size = Math.abs(value);
  if (size >= 1e12 || (size > 0 && size < 1e-4)) return value.toExponential(2);
  return value.toLocaleString("en", size >= 1000 ? { maximumFractionDigits: 0 } : { maximumSignificantDigits: 4 });
}

export const signed = (value) => (value > 0 ? "+" : "") + number(value).replace(/^-/, "−");
export const percent = (share) => (share == null ? "–" : `${(share * 100).toFixed(1)}%`);
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const when = (time) => new Date(time).toLocaleString("en-GB", { dateStyle: "medium", timeStyle: "short" });
export const sentenceCase = (name) => name[0].toUpperCase() + name.slice(1).replaceAll("_", " ");
export const isPlain = (value) => value === null || typeof value !== "object";

/** Any JSON value on one line. */
export function inline(value) {
  if (isPlain(value)) return String(number(value));
  const within = (item) => (isPlain(item) ? inline(item) : `(${inline(item)})`);
  const items = Array.isArray(value)
    ? value.map(within)
    : Object.entries(value).map(([name, item]) => `${name}: ${within(item)}`);
  return items.join(", ") || "–";
}

const METRICS = {
  log_loss: ["Log-loss", number],
  auc: ["AUC", number],
  average_precision: ["Average precision", number],
  ks: ["KS", number],
  gini: ["Gini", number],
  accuracy: ["Accuracy", percent],
  balanced_accuracy: ["Balanced accuracy", percent],
  f1: ["F1", number],
  rmse: ["RMSE", number],
  mae: ["MAE", number],
  r2: ["R²", number],
};

export const metricName = (key) => METRICS[key]?.[0] ?? sentenceCase(key);
export const metricValue = (key, value) => (METRICS[key]?.[1] ?? number)(value);
export const metricKeys = (metrics) => Object.keys(METRICS).filter((key) => key in metrics);

const METHODS = {
  loo: "leave-one-out",
  kfold: "cross-validation",
  holdout: "held-out rows",
  forward: "later periods",
  prequential: "its parent, on the new rows",
};

/** A version's most honest metrics and where they come from; null for one that was imported. */
export function honestMetrics(version) {
  const { evaluation, validation, out_of_bag: outOfBag, training } = version.metrics ?? {};
  const choices = [
    [evaluation, METHODS[evaluation?.method]],
    [validation, "the validation set"],
    [outOfBag, "out-of-bag rows"],
    [training, "the training rows, which flatter it"],
  ];
  const [metrics, source] = choices.find(([found]) => found) ?? [];
  return metrics ? { metrics, source } : null;
}

export const isOrdered = ({ type }) => type === "numeric" || type === "datetime";

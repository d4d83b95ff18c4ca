// One row's answer, and why.

import { h } from "../dom.js";
import { counted, number, numbersLike, percent, signed } from "../format.js";
import { soft } from "../parts/basics.js";
import { notes } from "../parts/faults.js";
import { bars } from "../parts/plots.js";

export const INTERVAL = 0.9;
const [MOST_CLASSES, MOST_BARS] = [5, 12];
// Beside the largest figure, less than this is rounding.
const NEGLIGIBLE = 1e-9;

const sum = (entries) => entries.reduce((total, [, amount]) => total + amount, 0);

/** `cells` are the row's values by name. */
export function answered(answer, version, cells) {
  const { classes, predictions, probabilities, intervals, points } = answer;
  const [prediction] = predictions;
  const written = classes ? number : numbersLike([prediction, prediction + (version.metrics.training?.rmse ?? 0)]);
  const chances = classes?.map((label, at) => [String(label), probabilities[0][at], percent(probabilities[0][at])]);
  const threshold = `“${version.positive_class}” is the answer from a probability of ${percent(version.threshold)} up.`;
  return [
    h(
      "",
      soft(version.target),
      h("p.figure", { role: "status" }, classes ? String(prediction) : written(prediction)),
      intervals && soft(`${INTERVAL * 100}% interval: ${intervals[0].map(written).join(" to ")}`),
      points && soft(counted(points[0], "point")),
    ),
    chances && bars(chances.sort((a, b) => b[1] - a[1]).slice(0, MOST_CLASSES)),
    version.threshold != null && soft(`This version has a threshold: ${threshold}`),
    notes(answer.warnings),
    h("h3", "Why"),
    why(answer, version, cells, written),
  ];
}

function why({ classes, predictions: [prediction], explanations, reasons: [reasons] }, version, cells, written) {
  const { base, contributions, path, words } = towardsPrediction(explanations[0], version, prediction);
  const amounts = Object.entries(contributions);
  const least = NEGLIGIBLE * Math.max(Math.abs(base), ...amounts.map(([, amount]) => Math.abs(amount)));
  const parts = amounts
    .filter(([, amount]) => Math.abs(amount) > least)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const shown = parts
    .slice(0, MOST_BARS)
    .map(([name, amount]) => [`${name} = ${cells.get(name) ?? "missing"}`, amount]);
  if (parts.length > MOST_BARS) shown.push([counted(parts.length - MOST_BARS, "other"), sum(parts.slice(MOST_BARS))]);
  const isScore = classes && version.explains === "score";
  const output = classes ? `${isScore ? "score" : "probability"} of “${prediction}”` : "prediction";
  const course = `The ${output} starts at ${written(base)}, and the features take it to ${written(base + sum(parts))}`;
  const steps = path.map((step) => h("li", step));
  return [
    steps.length > 0 && h("ol.path", steps),
    soft(course, version.calibration && ", before calibration", ".", isScore && ` ${scoreMeaning(classes)}`),
    signedBars(shown),
    words.map(([name, weights]) => weights.length > 0 && [soft(`The words of ${name}:`), signedBars(weights)]),
    reasons.length > 0 && soft(inWords(reasons, classes?.length === 2 ? version.positive_class : prediction, classes)),
  ];
}

function scoreMeaning(classes) {
  if (classes.length > 2) return "Each class has a score, and 0.7 more doubles its odds against any other.";
  return "The score is the logarithm of the odds: 0 is an even chance, and each 0.7 doubles the odds.";
}

/** Of two classes, the server explains the positive one. For the other, everything points the other way. */
function towardsPrediction({ base, contributions, path, words = {} }, version, prediction) {
  const sign = version.classes?.length === 2 && prediction !== version.positive_class ? -1 : 1;
  const turned = (entries) => entries.map(([name, amount]) => [name, sign * amount]);
  const weightsOf = (listed) => turned(listed.map(({ word, weight }) => [word, weight]));
  return {
    base: sign < 0 && version.explains !== "score" ? 1 - base : sign * base,
    contributions: Object.fromEntries(turned(Object.entries(contributions))),
    path,
    words: Object.entries(words).map(([name, listed]) => [name, weightsOf(listed)]),
  };
}

function signedBars(amounts) {
  const largest = Math.max(...amounts.map(([, amount]) => Math.abs(amount)));
  const rows = amounts.map(([name, amount]) => [name, amount / largest, signed(amount)]);
  return bars(rows, true);
}

function inWords(reasons, label, classes) {
  const ofNumber = `${reasons[0].contribution > 0 ? "raises" : "lowers"} the prediction most`;
  return `What ${classes ? `speaks most for “${label}”` : ofNumber}: ${reasons.map(({ text }) => text).join("; ")}.`;
}

// How canaries and shadows have done beside the versions that they were tried against.

import { h } from "../dom.js";
import { count, counted, metricName, number, percent, when } from "../format.js";
import { soft } from "../parts/basics.js";
import { table } from "../parts/tables.js";
import { mainMetricsOf, withInterval } from "./measures.js";

export function trialFigures({ trials, shadows }) {
  if (!trials.length && !shadows.length) return soft("There has been none.");
  return [trials.map(trial), shadows.map(agreement)];
}

function trial({ kind, since, until, serving, candidate, metric, winner }) {
  const sides = [serving, candidate];
  const keys = mainMetricsOf(sides);
  const cellsOf = (side) => [
    `v${side.version}, ${side === serving ? "serving" : kind}`,
    count(side.logged_rows),
    count(side.labelled_rows),
    ...keys.map((key) => withInterval(key, side)),
  ];
  const verdict = winner ? h("p.note.good", `Version ${winner} is better.`) : soft("The difference could be chance.");
  return [
    h("h3", `Version ${candidate.version} as a ${kind}, from ${when(since)}${until ? ` to ${when(until)}` : ""}`),
    table(["Version", "Logged rows", "With outcomes", ...keys.map(metricName)], sides.map(cellsOf)),
    metric ? verdict : soft("The two are compared once each has 30 outcomes."),
  ];
}

function agreement({ version, shadow, rows, agreement: same, mean_difference: difference, failed, skipped }) {
  const likeness =
    same == null
      ? `differed from version ${version} by ${number(difference)} on average`
      : `gave the class of version ${version} in ${percent(same)}`;
  const missed = failed + skipped > 0 && ` It failed on ${counted(failed, "request")}, and skipped ${count(skipped)}.`;
  return h("p", `On ${counted(rows, "row")}, the shadow ${shadow} ${likeness}.`, missed);
}

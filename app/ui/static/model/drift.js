import { get } from "../api.js";
import { h, query } from "../dom.js";
import { count, counted, percent } from "../format.js";
import { datasetChoices } from "../pages/datasets.js";
import { badge, card, field, select, soft } from "../parts/basics.js";
import { notes } from "../parts/faults.js";
import { live } from "../parts/live.js";
import { spark } from "../parts/plots.js";
import { longTable, table } from "../parts/tables.js";

export const PERIODS = [
  ["day", "Day"],
  ["week", "Week"],
  ["month", "Month"],
];
const SPANS = [
  ["", "The latest rows"],
  ["1", "The last day"],
  ["7", "The last 7 days"],
  ["30", "The last 30 days"],
];

export async function driftCard({ path, version, model }) {
  const datasets = await datasetChoices(
    version.features.map(({ name }) => name),
    version.seen_datasets,
  );
  const source = select([["", "The prediction log"], ...datasets.map(({ choice }) => choice)]);
  const [span, by] = [select(SPANS), select([["", "No"], ...PERIODS])];
  const load = () => {
    const rows = source.value ? { dataset: source.value } : { days: span.value, by: by.value };
    return get(`${path}/drift?${query({ version: version.version, ...rows })}`);
  };
  const whenEmpty = model.logging ? "This version has no logged rows there." : "Turn the log on, or choose a data set.";
  const result = await live(load, (found) => (found.rows ? driftOf(found) : soft(whenEmpty)));
  const onchange = () => {
    for (const menu of [span, by]) menu.disabled = Boolean(source.value);
    result.refresh();
  };
  const fields = [h(".wider", field("Rows from", source)), field("Period", span), field("Also by", by)];
  return card(`Drift of version ${version.version} since training`, h(".fields", { onchange }, fields), result);
}

const state = ({ drifted }) => (drifted ? badge("drifted", "bad") : badge("steady", "good"));

function driftOf({ rows, window, features, score, drifted, periods, warnings }) {
  const sharesOf = ({ label, expected, actual }) => [
    [expected, `${label}: ${percent(expected)} in training`],
    [actual, `${label}: ${percent(actual)} now`],
  ];
  const cellsOf = (shift) => [
    shift === score ? h("em", `The ${shift.name}`) : shift.name,
    state(shift),
    shift.psi.toFixed(3),
    spark(shift.bins.flatMap(sharesOf), true),
  ];
  const moved = counted(features.filter((shift) => shift.drifted).length, "feature");
  const verdict = drifted ? `${moved}${score.drifted ? " and the output" : ""} drifted` : "nothing has drifted";
  const shifts = [score, ...features.toSorted((a, b) => b.drifted - a.drifted || b.psi - a.psi)];
  const headings = ["Feature", "State", "PSI", "Training (grey) and now (blue)"];
  return [
    h(drifted ? "p.note.bad" : "p.note.good", `In ${counted(rows, "row")}, ${verdict}.`),
    window && soft(`${window.text}.`),
    notes(warnings),
    longTable(headings, shifts, cellsOf, ({ name }) => name, "feature"),
    periods && table(["From", "Rows", "State", "What drifted"], periods.map(periodCells)),
  ];
}

function periodCells(period) {
  const moved = [...period.features, period.score].filter((shift) => shift.drifted).map(({ name }) => name);
  return [period.start, count(period.rows), state(period), moved.join(", ")];
}

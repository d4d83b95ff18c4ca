// A version on a labelled data set, whole and by segment.

import { runJob } from "../api.js";
import { fill, h } from "../dom.js";
import { count, counted, number, percent } from "../format.js";
import { datasetChoices } from "../pages/datasets.js";
import { form } from "../parts/actions.js";
import { card, field, link, select, soft } from "../parts/basics.js";
import { notes } from "../parts/faults.js";
import { table } from "../parts/tables.js";
import { reportButton } from "./about.js";
import { meansOf, segmentTables, tiles } from "./measures.js";

const columnsOf = ({ features, target }) => [...features.map(({ name }) => name), target];

/** It starts with rows that the version has not seen, or else with no choice. */
export function datasetMenu(found) {
  const choices = [["", "Choose one"], ...found.map(({ choice }) => choice)];
  const menu = select(choices, found.find(({ isSeen }) => !isSeen)?.dataset.id);
  menu.required = true;
  return menu;
}

export const uploadHint = () =>
  soft("Only data sets with the right columns are listed. ", link("#/datasets", "Upload one"));

export async function evaluateTab({ path, versionPath, version }) {
  const found = await datasetChoices(columnsOf(version), version.seen_datasets);
  const [dataset, dividers] = [datasetMenu(found), [select([]), select([])]];
  const offerColumns = () => {
    const columns = found.find((one) => one.dataset.id === dataset.value)?.dataset.columns ?? [];
    const names = columns.filter(({ identifier }) => !identifier).map(({ name }) => name);
    const options = () => [new Option("Nothing", ""), ...names.map((name) => new Option(name, name))];
    for (const menu of dividers) fill(menu, options());
  };
  dataset.oninput = offerColumns;
  offerColumns();
  const evaluate = async () => {
    const by = dividers.map(({ value }) => value).filter(Boolean);
    const job = await runJob(`${path}/evaluate`, { version: version.version, dataset: dataset.value, by });
    return [evaluation(job), soft("The report now shows this."), h(".row", reportButton(versionPath, version))];
  };
  const fields = h(
    ".fields",
    h(".wider", field("Data set", dataset)),
    field("Divide by", dividers[0], "It need not be a feature"),
    field("And by", dividers[1]),
  );
  return card(`Measure version ${version.version} on labelled rows`, form("Evaluate", evaluate, fields, uploadHint()));
}

export function evaluation({ result: { version, rows, metrics, segments, gains }, warnings }) {
  return [
    h("h3", `Version ${version}, on ${counted(rows, "row")}`),
    notes(warnings),
    tiles(metrics),
    segmentTables(segments),
    segments.length > 0 && soft("Below a figure is its 95% interval. A calibrated model predicts what happened."),
    gains && [h("h3", "Gains, from the highest prediction down"), gainsTable(gains, "rmse" in metrics)],
  ];
}

function gainsTable(gains, isRegression) {
  const mean = meansOf(gains, isRegression);
  const cellsOf = (gain) => [
    gain.decile,
    count(gain.rows),
    mean(gain.mean_prediction),
    mean(gain.mean_outcome),
    number(gain.lift),
    percent(gain.captured),
  ];
  return table(["Decile", "Rows", "Predicted", "Happened", "Lift", "Captured so far"], gains.map(cellsOf));
}

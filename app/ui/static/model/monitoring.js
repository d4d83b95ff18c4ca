import { call, get } from "../api.js";
import { h, query, reload } from "../dom.js";
import { count, metricName, metricValue, number } from "../format.js";
import { button, forcedIfAgreed, form } from "../parts/actions.js";
import { badge, card, field, needsAdmin, percentInput, select, soft } from "../parts/basics.js";
import { notes } from "../parts/faults.js";
import { live } from "../parts/live.js";
import { table } from "../parts/tables.js";
import { driftCard, PERIODS } from "./drift.js";
import { mainMetricsOf, segmentTables, withInterval } from "./measures.js";
import { outcomesCard } from "./outcomes.js";

export async function monitoringTab(view) {
  const [logging, performance, drift] = await Promise.all([
    get(`${view.path}/logging`),
    performanceCard(view),
    driftCard(view),
  ]);
  return [h(".pair", loggingCard(view, logging), outcomesCard(view, logging, performance.refresh)), performance, drift];
}

async function performanceCard({ path, version }) {
  const features = version.features.filter(({ type }) => type !== "text").map(({ name }) => [`feature:${name}`, name]);
  const by = select([["", "Nothing"], ...PERIODS, ...features]);
  const load = () => get(`${path}/performance?${query({ by: by.value })}`);
  const figures = await live(load, (found) => liveFigures(found, version.version));
  by.onchange = figures.refresh;
  const dividing = field(`Divide version ${version.version} by`, by);
  return Object.assign(card("Live metrics", h(".fields", dividing), figures), { refresh: figures.refresh });
}

function liveFigures({ versions, warnings }, shownVersion) {
  if (!versions.length) return soft("Nothing has been logged yet. Rows that you try here are not logged.");
  const keys = mainMetricsOf(versions);
  const cellsOf = (one) => [
    `v${one.version}`,
    count(one.logged_rows),
    count(one.labelled_rows),
    ...keys.flatMap((key) => [withInterval(key, one), metricValue(key, one.evaluation?.[key])]),
  ];
  const figures = keys.flatMap((key) => [`${metricName(key)}, live`, "In evaluation"]);
  return [
    table(["Version", "Logged rows", "With outcomes", ...figures], versions.map(cellsOf)),
    soft(keys.length ? "Below a figure is its 95% interval." : "The metrics appear once there are outcomes."),
    segmentTables(versions.find(({ version }) => version === shownVersion)?.segments ?? []),
    notes(warnings.filter(({ code }) => code !== "logging_off")),
  ];
}

function loggingCard({ path, isAdmin }, logging) {
  const sample = percentInput(logging.sample);
  const days = h("input", { type: "number", min: 0, step: "any", required: true, value: logging.retention_days });
  const ids = h("input", { value: logging.id_column ?? "", placeholder: "None" });
  const set = async (wanted) => {
    const patch = (force) => call("PATCH", `${path}?force=${force}`, { logging: wanted });
    if (await forcedIfAgreed(patch, "Delete the older entries?", "Delete them")) reload();
  };
  const submit = () =>
    set({
      sample: sample.valueAsNumber / 100,
      retention_days: days.valueAsNumber,
      id_column: ids.value.trim() || false,
    });
  const fields = [field("Requests kept, in %", sample), field("Days kept", days), field("Column of your ids", ids)];
  const settings = form(logging.on ? "Save" : "Turn on", submit, h(".fields", fields));
  if (logging.on) settings.querySelector(".actions")?.append(button("Turn off", () => set(null)));
  return card(
    h("span.row", "Prediction log", logging.on ? badge("on", "good") : badge("off")),
    soft("It stores callers' rows, for drift and live metrics."),
    h("p", `An outcome that comes over ${number(logging.retention_days)} days after its prediction cannot be matched.`),
    isAdmin ? settings : needsAdmin("Changing the log"),
  );
}

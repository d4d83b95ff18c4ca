import { call, get } from "../api.js";
import { fill, h, reload, url } from "../dom.js";
import { counted, metricKeys, metricName, metricValue, number, percent } from "../format.js";
import {
  badge,
  button,
  card,
  failure,
  field,
  forcedIfAgreed,
  form,
  notes,
  select,
  soft,
  spark,
  table,
} from "../parts.js";
import { datasetChoices } from "./versions.js";

const REFRESH_MILLISECONDS = 15_000;

export async function monitoringTab(view) {
  const [{ versions, shadows }, logging, datasets] = await Promise.all([
    get(`${view.path}/performance`),
    get(`${view.path}/logging`),
    datasetChoices(),
  ]);
  return [
    await driftCard(view, datasets),
    h(".pair", liveCard(versions), loggingCard(view, logging)),
    shadows.length > 0 && shadowCard(shadows),
  ];
}

async function driftCard({ path, version, model }, datasets) {
  const source = select([["", "The prediction log"], ...datasets]);
  const result = h(".stack");
  const look = async () => {
    const chosen = source.value;
    const shown = await get(`${path}/drift?version=${version.version}${chosen && url`&dataset=${chosen}`}`).then(
      (found) => driftOf(found, model),
      failure,
    );
    if (chosen === source.value) fill(result, shown);
  };
  const timer = setInterval(
    () => (result.isConnected ? source.value || look() : clearInterval(timer)),
    REFRESH_MILLISECONDS,
  );
  source.onchange = look;
  await look();
  return card("Drift since training", h(".fields", h(".wider", field("Rows from", source))), result);
}

function driftOf({ rows, features, score, drifted, warnings }, model) {
  if (!rows)
    return soft(
      model.logging
        ? "No prediction of this version has been logged yet."
        : "Turn the prediction log on, or choose a data set.",
    );
  const cellsOf = (shift) => [
    shift === score ? h("em", `The ${shift.name}`) : shift.name,
    shift.drifted ? badge("drifted", "bad") : badge("steady", "good"),
    shift.psi.toFixed(3),
    spark(
      shift.bins.flatMap(({ label, expected, actual }) => [
        [expected, `${label}: ${percent(expected)} in training`],
        [actual, `${label}: ${percent(actual)} now`],
      ]),
      true,
    ),
  ];
  const moved = features.filter((shift) => shift.drifted).length;
  return [
    drifted
      ? h(
          "p.note.bad",
          `In ${counted(rows, "row")}, ${counted(moved, "feature")}${score.drifted ? " and the output" : ""} drifted.`,
        )
      : h("p.note.good", `No drift in ${counted(rows, "row")}.`),
    notes(warnings),
    table(
      ["Feature", "State", "PSI", "Training (grey) and now (blue)"],
      [score, ...features.toSorted((a, b) => b.psi - a.psi)].map(cellsOf),
    ),
  ];
}

function liveCard(versions) {
  const keys = [...new Set(versions.flatMap(({ metrics }) => metricKeys(metrics ?? {})))].filter((key) =>
    ["log_loss", "auc", "accuracy", "rmse", "r2"].includes(key),
  );
  const cellsOf = (live) => [
    `v${live.version}`,
    number(live.logged_rows),
    number(live.labelled_rows),
    ...keys.map((key) => metricValue(key, live.metrics?.[key])),
  ];
  return card(
    "Live metrics",
    versions.length > 0 && table(["Version", "Rows", "With feedback", ...keys.map(metricName)], versions.map(cellsOf)),
    keys.length === 0 && soft("They appear once callers send the true outcomes of logged predictions to /feedback."),
  );
}

function shadowCard(shadows) {
  const cellsOf = (one) => [
    `v${one.shadow}`,
    `v${one.version}`,
    number(one.rows),
    percent(one.agreement),
    ...[one.mean_difference, one.failed, one.skipped].map(number),
  ];
  return card(
    "Shadows",
    table(["Shadow", "Beside", "Rows", "Agreement", "Mean difference", "Failed", "Skipped"], shadows.map(cellsOf)),
  );
}

function loggingCard({ path, isAdmin }, logging) {
  const sample = h("input", {
    type: "number",
    min: 0,
    max: 100,
    step: "any",
    required: true,
    value: Number((100 * logging.sample).toPrecision(10)),
  });
  const days = h("input", {
    type: "number",
    min: 0,
    step: "any",
    required: true,
    value: logging.retention_days,
  });
  const set = async (wanted) => {
    const patch = (force) => call("PATCH", `${path}?force=${force}`, { logging: wanted });
    if (await forcedIfAgreed(patch, "Delete the older entries?", "Delete them")) reload();
  };
  const settings = form(
    logging.on ? "Save" : "Turn on",
    () => set({ sample: sample.value / 100, retention_days: Number(days.value) }),
    h(".fields", field("Requests kept, in %", sample), field("Days kept", days)),
  );
  if (logging.on) settings.lastChild.append(button("Turn off", () => set(null)));
  return card(
    h(".row", "Prediction log", logging.on ? badge("on", "good") : badge("off")),
    soft("It stores callers' rows, for drift and live metrics."),
    isAdmin && settings,
  );
}

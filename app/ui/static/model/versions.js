import { runJob } from "../api.js";
import { h } from "../dom.js";
import { count, counted, metricKeys, metricName, metricValue, number, signed, unseenMetrics, when } from "../format.js";
import { datasetChoices } from "../pages/datasets.js";
import { form } from "../parts/actions.js";
import { aliasBadge, badge, card, field, link, needsAdmin, select, soft } from "../parts/basics.js";
import { notes } from "../parts/faults.js";
import { table } from "../parts/tables.js";
import { datasetMenu, uploadHint } from "./evaluate.js";
import { promoteButton } from "./rollout.js";

const LISTED_METRICS = ["log_loss", "auc", "accuracy", "rmse", "r2"];
/** The first of each is the default. */
const COMPARED_BY = { classification: ["log_loss", "auc", "brier", "accuracy"], regression: ["rmse", "mae"] };

export async function versionsTab(view) {
  const { model, recent, address, isAdmin } = view;
  const measured = new Set(recent.flatMap((version) => metricKeys(unseenMetrics(version)?.metrics ?? {})));
  const keys = LISTED_METRICS.filter((key) => measured.has(key));
  const cellsOf = (version) => {
    const unseen = unseenMetrics(version);
    const badges = [...version.aliases.map((alias) => aliasBadge(alias)), ...version.tags.map((tag) => badge(tag))];
    return [
      h(".row", link(address(version.version, "overview"), h("strong", `v${version.version}`)), badges),
      version.algorithm,
      version.target,
      ...keys.map((key) => metricValue(key, unseen?.metrics[key])),
      unseen?.source ?? "not measured",
      version.warnings.length || "–",
      when(version.created_at),
      ...(isAdmin ? [promoteButton(view, version.version, "small")] : []),
    ];
  };
  const headings = ["Version", "Algorithm", "Predicts", ...keys.map(metricName), "Measured by", "Warnings", "Made"];
  const isCut = model.version_count > recent.length;
  return [
    card(
      "Versions",
      table(isAdmin ? [...headings, "Action"] : headings, recent.map(cellsOf)),
      isCut && soft(`The latest ${recent.length} of ${counted(model.version_count, "version")}.`),
      !isAdmin && needsAdmin("Promoting a version"),
    ),
    card(
      "Compare two versions",
      view.choices.length > 1 ? await compareForm(view) : soft("Train a second version to compare it with this one."),
    ),
  ];
}

async function compareForm({ path, choices, alias, version, recent }) {
  const first = select(choices, alias?.version);
  const other = choices.find(([one]) => one !== version.version)[0];
  const second = select(choices, version.version === Number(first.value) ? other : version.version);
  const seen = [version, ...recent].flatMap((one) => one.seen_datasets);
  const dataset = datasetMenu(await datasetChoices([version.target], seen));
  const metric = select(COMPARED_BY[version.task].map((key) => [key, metricName(key)]));
  const compare = async () => {
    const versions = [first, second].map(({ value }) => Number(value));
    return comparison(await runJob(`${path}/compare`, { versions, dataset: dataset.value, metric: metric.value }));
  };
  const fields = [field("First", first), field("Second", second), field("Metric", metric)];
  return [
    soft("A paired test, on the rows of a data set that neither has learned from."),
    form("Compare", compare, h(".fields", fields, h(".wider", field("On the data set", dataset))), uploadHint()),
  ];
}

export function comparison({ result, warnings }) {
  const { metric, winner, rows_excluded: excluded } = result;
  const disagree = warnings.some(({ code }) => code === "scores_disagree");
  const doubt = disagree ? "Neither is better in every way." : "The difference could be chance.";
  const gap = (value) => (metric === "accuracy" ? `${signed(Number((value * 100).toFixed(1)))} points` : signed(value));
  const headings = ["Metric", ...result.versions.map((one) => `v${one}`), "Difference", "95% interval", "p", "Rows"];
  const cells = [
    metricName(metric),
    ...result.scores.map((score) => metricValue(metric, score)),
    gap(result.difference),
    `${gap(result.ci_low)} to ${gap(result.ci_high)}`,
    number(result.p_value),
    count(result.rows),
  ];
  return [
    winner ? h("p.note.good", `Version ${winner} is better.`) : h("p.note", doubt),
    table(headings, [cells]),
    excluded > 0 && soft(`Left out: ${counted(excluded, "row")} that a version had learned from.`),
    notes(warnings),
  ];
}

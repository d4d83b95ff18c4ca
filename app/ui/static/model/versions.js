import { call, finished, get } from "../api.js";
import { h } from "../dom.js";
import { counted, honestMetrics, metricKeys, metricName, metricValue, number, signed, when } from "../format.js";
import { aliasBadge } from "../pages/models.js";
import { card, field, form, link, notes, select, soft, table } from "../parts.js";
import { promoteButton } from "./rollout.js";

const ONLY_IN_OVERVIEW = ["ks", "gini", "balanced_accuracy"];
/** The first of each is the default. */
const COMPARED_BY = { classification: ["log_loss", "auc", "brier", "accuracy"], regression: ["rmse", "mae"] };

export async function versionsTab(view) {
  const { model, recent, address } = view;
  const measured = new Set(recent.flatMap((version) => metricKeys(honestMetrics(version)?.metrics ?? {})));
  const keys = [...measured].filter((key) => !ONLY_IN_OVERVIEW.includes(key));
  const cellsOf = (version) => [
    h(
      ".row",
      link(address(version.version, "overview"), h("strong", `v${version.version}`)),
      version.aliases.map((alias) => aliasBadge(alias)),
    ),
    version.algorithm,
    ...keys.map((key) =>
      h(
        "span",
        { title: honestMetrics(version)?.source ?? "" },
        metricValue(key, honestMetrics(version)?.metrics[key]),
      ),
    ),
    version.warnings.length || "–",
    when(version.created_at),
    promoteButton(view, version.version, "small"),
  ];
  const cut =
    model.version_count > recent.length &&
    soft(`The latest ${recent.length} of ${counted(model.version_count, "version")}.`);
  return [
    card(
      "Versions",
      table(["Version", "Algorithm", ...keys.map(metricName), "Warnings", "Made", ""], recent.map(cellsOf)),
      cut,
    ),
    card(
      "Compare two versions",
      view.choices.length > 1 ? await compareForm(view) : soft("Train a second version to compare it with this one."),
    ),
  ];
}

export async function datasetChoices() {
  return (await get("/v1/datasets")).items.map(({ id, name, rows }) => [id, `${name ?? id} (${counted(rows, "row")})`]);
}

async function compareForm({ path, choices, production, version }) {
  const first = select(choices, production);
  const second = select(
    choices,
    version.version === Number(first.value) ? choices.find(([one]) => one !== version.version)[0] : version.version,
  );
  const dataset = select(await datasetChoices());
  const metric = select(COMPARED_BY[version.task].map((key) => [key, metricName(key)]));
  const compare = async () => {
    const versions = [first, second].map(({ value }) => Number(value));
    const body = { versions, dataset: dataset.value, metric: metric.value };
    const { result, warnings } = await finished(await call("POST", `${path}/compare`, body));
    const disagree = warnings.some(({ code }) => code === "scores_disagree");
    const verdict = result.winner
      ? h("p.note.good", `Version ${result.winner} is better.`)
      : h("p.note", disagree ? "Neither is better in every way." : "The difference could be chance.");
    const scores = result.scores.map((score) => metricValue(result.metric, score));
    const shown = (value) =>
      result.metric === "accuracy" ? `${signed(Number((value * 100).toFixed(1)))} points` : signed(value);
    const headings = ["Metric", ...result.versions.map((one) => `v${one}`), "Difference", "95% interval", "p", "Rows"];
    const cells = [
      metricName(result.metric),
      ...scores,
      shown(result.difference),
      `${shown(result.ci_low)} to ${shown(result.ci_high)}`,
      number(result.p_value),
      number(result.rows),
    ];
    return [verdict, table(headings, [cells]), notes(warnings)];
  };
  return [
    soft("A paired test, on the rows of a data set that neither has learned from."),
    form(
      "Compare",
      compare,
      h(
        ".fields",
        field("First", first),
        field("Second", second),
        field("Metric", metric),
        h(".wider", field("On the data set", dataset)),
      ),
    ),
  ];
}

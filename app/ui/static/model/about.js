// What there is to say of a version besides its model: how it was made, what it is for, and its files.

import { call, download, get, save, send } from "../api.js";
import { h, url } from "../dom.js";
import { inline, number } from "../format.js";
import { datasetName } from "../pages/datasets.js";
import { button, form } from "../parts/actions.js";
import { card, field, link, needsAdmin, soft } from "../parts/basics.js";
import { table } from "../parts/tables.js";

const MOST_NAMES = 50;
/** A format's buttons, each with its further options, where its name would not do. */
const DOWNLOADS = {
  rules: [["Rules"]],
  sql: [
    ["SQL for SQLite", { dialect: "sqlite" }],
    ["SQL for PostgreSQL", { dialect: "postgresql" }],
  ],
};

export async function factsCard(version) {
  const dataset = version.dataset && (await get(url`/v1/datasets/${version.dataset}`).catch(() => null));
  const described = (uses) => uses.map(({ description }) => description).join(" ");
  const rows = [
    [
      "Data set",
      dataset ? link(url`#/datasets/${dataset.id}`, datasetName(dataset)) : version.dataset && "Not at hand",
    ],
    ["Columns left out", leftOut(version, dataset)],
    ["Updated from", version.parent && `Version ${version.parent}`],
    ["Made by", version.imported_from],
    ["Rows kept together by", version.metrics.evaluation?.group_by],
    ["Tested on later rows by", version.metrics.evaluation?.order_by],
    ["Row weights", version.weight],
    ["Class weights", version.class_weights?.map((factor, at) => `${version.classes[at]} × ${number(factor)}`)],
    ["Oversampled", version.request?.oversample ? "Yes" : null],
    ["Dates", described(version.dates)],
    ["Texts", described(version.texts)],
    ["Size", version.size ?? version.extent],
    ["Trees", version.boosting?.trees],
    ["Rate of learning", version.boosting?.learning_rate],
    ["Positive class", version.positive_class?.toString()],
    ["Threshold", version.threshold],
    ["Calibration", version.calibration],
    ["Time to fit", version.fit_seconds && `${number(version.fit_seconds)} s`],
    ...Object.entries(version.params),
    ["Chosen l2", version.chosen_l2 && chosenPenalties(version.chosen_l2)],
  ];
  const known = rows.filter(([, value]) => value != null && value.length !== 0);
  const cells = known.map(([name, value]) => [name, value instanceof Node ? value : inline(value)]);
  return card("How it was made", table(["Setting", "Value"], cells));
}

function leftOut(version, dataset) {
  const used = new Set([version.target, version.weight, ...version.features.map(({ name }) => name)]);
  const names = dataset?.columns.map(({ name }) => name).filter((name) => !used.has(name)) ?? version.left_out;
  return names.length > MOST_NAMES ? [...names.slice(0, MOST_NAMES), `and ${names.length - MOST_NAMES} more`] : names;
}

function chosenPenalties({ categories, ...numbers }) {
  const chosen = [...Object.entries(numbers), ...Object.entries(categories)].filter(([, penalty]) => penalty != null);
  return chosen.map(([name, penalty]) => `${name} ${number(penalty)}`).join(", ");
}

export function reportButton(path, { model, version }) {
  return button("Download the report", () => download(`${path}/report`, `${model}-v${version}-report.html`));
}

export function exportCard(path, version) {
  const exporting = (format, options) => async () => {
    const response = await send("GET", `${path}/export?${new URLSearchParams({ format, ...options })}`);
    const name = response.headers.get("Content-Disposition")?.split("filename*=UTF-8''")[1] ?? format;
    save(await response.blob(), decodeURIComponent(name));
  };
  const buttonsOf = (format) =>
    (DOWNLOADS[format] ?? [[format.toUpperCase()]]).map(([text, options]) => button(text, exporting(format, options)));
  return card(
    "Take it with you",
    soft("An export gives the same answers as this service, or is refused with the reason."),
    h(".row", version.exports.map(buttonsOf)),
    soft("The report is one page for whoever must approve this version."),
    h(".row", reportButton(path, version)),
  );
}

export function descriptionCard({ isAdmin, path, versionPath, model, version }) {
  const editor = (place, { description, tags }, what) => {
    const text = h("textarea", { value: description ?? "", maxLength: 10_000, rows: 2 });
    const labels = h("input", { value: tags.join(", ") });
    const submit = async () => {
      const parts = labels.value.split(",").map((tag) => tag.trim());
      await call("PATCH", place, { description: text.value, tags: parts.filter(Boolean) });
      return h("p.note.good", "Saved.");
    };
    return form("Save", submit, field(`About ${what}`, text), field(`Tags of ${what}`, labels, "With commas"));
  };
  const folded = (title, content) => h("details", h("summary", title), content);
  return card(
    "What it is for",
    [model, version].map(({ description }) => description && h("p.lines", description)),
    isAdmin ? folded("Describe the model", editor(path, model, "the model")) : needsAdmin("Describing the model"),
    folded("Describe this version", editor(versionPath, version, "this version")),
  );
}

// The form that trains a model. The algorithms and their settings are the server's.

import { call } from "../api.js";
import { fill, go, h, url } from "../dom.js";
import { inline } from "../format.js";
import { controlFor, describe, TRAINING, TYING } from "../options.js";
import { card, curl, field, form, select, soft } from "../parts.js";

const AUTO = { name: "auto", description: "Try them all, and keep a readable one unless another is clearly better.", params: { properties: {} } };

/** `ticks` say which columns to use. Call `update` on the result when they change. */
export function trainCard(me, dataset, ticks, algorithms) {
  const names = dataset.columns.map(({ name }) => name);
  const offered = [AUTO, ...algorithms];
  const model = h("input", { required: true, maxLength: 128, value: me.models?.[0] ?? nameAfter(dataset) });
  const target = select(names, names.at(-1));
  const algorithm = select(offered.map(({ name }) => name));
  const common = Object.entries(TRAINING).map(([name, option]) =>
    setting(name, option.label, controlFor(option), jsonOrWord),
  );
  const tying = Object.entries(TYING).map(([name, option]) => columnSetting(name, option, names));
  const own = new Map(offered.map(({ name, params }) => [name, settingsOf(params)]));

  const request = () => {
    const used = names.filter((name, at) => ticks[at].checked && name !== target.value);
    const unticked = dataset.columns.filter((column, at) => !ticks[at].checked && !column.identifier);
    // Naming the features would also insist on a column that turns out to name entities.
    const insists = dataset.columns.some((column, at) => ticks[at].checked && column.identifier);
    const evaluation = given(tying);
    const body = {
      dataset: dataset.id,
      target: target.value,
      algorithm: algorithm.value,
      features: insists ? used : undefined,
      ignore: insists || !unticked.length ? undefined : unticked.map(({ name }) => name),
      evaluation: Object.keys(evaluation).length ? evaluation : undefined,
      ...given(common),
      params: given(own.get(algorithm.value)),
    };
    return ["POST", url`/v1/models/${model.value}/train`, body];
  };
  const [about, more] = [soft(), h(".fields")];
  algorithm.onchange = () => {
    const { name, description, tasks } = offered[algorithm.selectedIndex];
    fill(about, description, tasks?.length === 1 && ` For ${tasks[0]} only.`);
    fill(
      more,
      [...tying, ...common, ...own.get(name)].map(({ shown }) => shown),
    );
  };
  algorithm.onchange();

  const command = curl(request);
  const details = h("details", h("summary", "More options"), more);
  // The browser cannot point at a wrong value that is folded away.
  details.addEventListener("invalid", () => (details.open = true), true);
  const content = form(
    "Train",
    async () => go(url`#/jobs/${(await call(...request())).id}`),
    field("Column to predict", target),
    h("", field("Algorithm", algorithm), about),
    field("Model name", model),
    details,
  );
  content.oninput = command.update;
  return Object.assign(card("Train a model", content, command), { update: command.update });
}

function nameAfter(dataset) {
  const stem = (dataset.name ?? "").replace(/\.[a-z]+$/i, "");
  return stem.replace(/[^\p{L}\p{N}_.-]+/gu, "-").replace(/^[.-]+/, "") || "model";
}

/** `read` turns the control's text into the value to send. */
const setting = (name, label, control, read = String) => ({ name, control, read, shown: field(label, control) });

/** A column's value in the menu is its position, since one may be named “false”. */
function columnSetting(name, { label, usual, values }, columns) {
  const control = select([["", usual], ...Object.entries(values), ...columns.map((text, at) => [String(at), text])]);
  return setting(name, label, control, (value) => columns[value] ?? false);
}

function given(settings) {
  const filled = settings.filter(({ control }) => control.value.trim());
  return Object.fromEntries(filled.map(({ name, control, read }) => [name, read(control.value.trim())]));
}

/** A control for each property of a JSON Schema. */
function settingsOf({ properties }) {
  return Object.entries(properties).map(([name, schema]) => {
    const made = setting(name, describe(`params.${name}`).label, ...controlOf(schema));
    if (schema.description) made.shown.append(h("small.soft", schema.description.replace(/`(.*?)`/g, "“$1”")));
    return made;
  });
}

/** The control, and how to read it. */
function controlOf(schema) {
  const forms = (schema.anyOf ?? [schema]).filter(({ type }) => type !== "null");
  const usual = schema.default == null ? "Default" : `Default: ${inline(schema.default)}`;
  if (forms.every(choicesOf)) {
    const choices = forms.flatMap(choicesOf).map((choice) => [String(choice), choice]);
    return [select([["", usual], ...choices.map(([text]) => text)]), (text) => new Map(choices).get(text)];
  }
  const [{ type, minimum, exclusiveMinimum, maximum, exclusiveMaximum }] = forms;
  if (forms.length === 1 && ["integer", "number"].includes(type)) {
    const bounds = { min: minimum ?? exclusiveMinimum ?? "", max: maximum ?? exclusiveMaximum ?? "" };
    return [h("input", { type: "number", step: type === "integer" ? 1 : "any", placeholder: usual, ...bounds }), Number];
  }
  const words = forms.flatMap((one) => choicesOf(one) ?? []);
  const placeholder = words.length ? `Such as ${words.join(" or ")}` : usual;
  return [h("input", { placeholder }), jsonOrWord];
}

function choicesOf(schema) {
  if (schema.type === "boolean") return [true, false];
  return "const" in schema ? [schema.const] : schema.enum;
}

function jsonOrWord(text) {
  let value;
  try {
    value = JSON.parse(text);
  } catch {
    return text;
  }
  // A number goes as it was typed, since 1.0 may be a share where 1 is a count.
  return typeof value === "number" ? JSON.rawJSON(text) : value;
}

// The controls of the training form: for the API's own options, and for each algorithm's settings from their schema.

import { h } from "../dom.js";
import { inline } from "../format.js";
import { describe } from "../options.js";
import { field, select } from "../parts/basics.js";

/** `read` turns the control's text into the value to send. */
export function setting(name, /** @type {import("../options.js").Option} */ { label, hint }, control, read) {
  return { name, control, read, shown: field(label, control, hint) };
}

/** A column's value in the menu is its position, since one may be named “false”. */
export function columnSetting(name, option, columns) {
  const { usual, values } = option;
  const control = select([["", usual], ...Object.entries(values), ...columns.map((text, at) => [String(at), text])]);
  return setting(name, option, control, (value) => columns[value] ?? false);
}

/** The request's fields, from the settings that are filled in. */
export function given(settings) {
  const filled = settings.filter(({ control }) => control.value.trim());
  return Object.fromEntries(filled.map(({ name, control, read }) => [name, read(control.value.trim())]));
}

/** A control for each property of a JSON Schema. */
export function settingsOf({ properties }) {
  return Object.entries(properties).map(([name, schema]) => {
    const [control, read] = controlOf(schema);
    const hint = schema.description?.replace(/`(.*?)`/g, "“$1”");
    return setting(name, { ...describe(`params.${name}`), hint }, control, read);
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
    return [
      h("input", { type: "number", step: type === "integer" ? 1 : "any", placeholder: usual, ...bounds }),
      Number,
    ];
  }
  const words = forms.flatMap((one) => choicesOf(one) ?? []);
  const placeholder = words.length ? `Such as ${words.join(" or ")}` : usual;
  return [h("input", { placeholder }), jsonOrWord];
}

function choicesOf(schema) {
  if (schema.type === "boolean") return [true, false];
  return "const" in schema ? [schema.const] : schema.enum;
}

export function jsonOrWord(text) {
  let value;
  try {
    value = JSON.parse(text);
  } catch {
    return text;
  }
  // A number goes as it was typed, since 1.0 may be a share where 1 is a count.
  return typeof value === "number" ? JSON.rawJSON(text) : value;
}

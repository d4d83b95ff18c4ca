// The documents that a version has: each in a layout of its own, or else laid out by its shape.

import { get } from "../api.js";
import { h, url } from "../dom.js";
import { counted, inline, isPlain, sentenceCase } from "../format.js";
import { card, soft } from "../parts/basics.js";
import { failure } from "../parts/faults.js";
import { table } from "../parts/tables.js";
import { coefficients } from "./coefficients.js";

const ROWS_SHOWN = 300;
const PARTS_SHOWN = 30;
const LAYOUTS = new Map([["coefficients", coefficients]]);

export function viewCards(path, version) {
  // These have cards of their own.
  const names = version.views.filter((name) => name !== "shapes" && !(name === "tree" && version.plots.includes(name)));
  const cardOf = async (name) => {
    const layOut = (document) => LAYOUTS.get(name)?.(document, version) ?? byShape(document);
    return card(sentenceCase(name), await get(path + url`/${name}`).then(layOut, failure));
  };
  return Promise.all(names.map(cardOf));
}

function firstRows(headings, items, cellsOf) {
  return [table(headings, items.slice(0, ROWS_SHOWN).map(cellsOf)), cutNote(ROWS_SHOWN, items.length, "row")];
}

const cutNote = (shown, count, noun) => count > shown && soft(`The first ${shown} of ${counted(count, noun)}.`);

const isFlat = (value) => isPlain(value) || (Array.isArray(value) && value.every(isPlain));
const isRecord = (value) => !isPlain(value) && !Array.isArray(value) && Object.values(value).every(isFlat);

/** A list of records is a table. Anything else is a table of its flat fields, and then a part for each of the others. */
function byShape(value) {
  if (Array.isArray(value) && value.every(isRecord)) {
    const names = [...new Set(value.slice(0, ROWS_SHOWN).flatMap(Object.keys))];
    return firstRows(names, value, (record) => names.map((name) => inline(record[name])));
  }
  const fields = Object.entries(value);
  const flat = fields.filter(([, item]) => isFlat(item));
  const nested = fields.filter(([, item]) => !isFlat(item));
  const part = ([name, item]) => h("details", { open: true }, h("summary", name), h(".stack.nested", byShape(item)));
  return [
    flat.length > 0 && firstRows(["Name", "Value"], flat, ([name, item]) => [name, inline(item)]),
    nested.slice(0, PARTS_SHOWN).map(part),
    cutNote(PARTS_SHOWN, nested.length, "part"),
  ];
}

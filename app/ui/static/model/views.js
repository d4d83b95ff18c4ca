// The documents that a version has: each in a layout of its own, or else laid out by its shape.

import { get } from "../api.js";
import { h, url } from "../dom.js";
import { counted, inline, isPlain, number, sentenceCase } from "../format.js";
import { card, failure, soft, table } from "../parts.js";

const ROWS_SHOWN = 300;
const PARTS_SHOWN = 30;
const LAYOUTS = new Map([["coefficients", coefficients]]);

export function viewCards(path, version) {
  // The pictures of these say all that their documents do.
  const names = version.views.filter((name) => name !== "shapes" && !(name === "tree" && version.plots.includes(name)));
  const cardOf = async (name) =>
    card(sentenceCase(name), await get(path + url`/${name}`).then(LAYOUTS.get(name) ?? byShape, failure));
  return Promise.all(names.map(cardOf));
}

function coefficients({ terms, reference_levels, reference_class, inference }) {
  const tested = terms.some((term) => term.p_value != null);
  const ofClasses = (cell) => (terms[0].class == null ? [] : [cell]);
  const cellsOf = (term) => [
    term.term,
    ...ofClasses(String(term.class)),
    ...[term.coefficient, term.standardized, ...ofClasses(term.odds_ratio)].map(number),
    ...(tested
      ? [term.p_value == null ? "–" : `${number(term.ci_low)} to ${number(term.ci_high)}`, number(term.p_value)]
      : []),
  ];
  const headings = [
    "Term",
    ...ofClasses("Class"),
    "Coefficient",
    "Standardised",
    ...ofClasses("Odds ratio"),
    ...(tested ? ["95% interval", "p"] : []),
  ];
  const references = Object.entries(reference_levels).map(([feature, level]) => `${feature}=${level}`);
  const notes = [
    references.length > 0 && `Levels are measured against ${references.join(", ")}.`,
    reference_class != null && `Classes are measured against ${reference_class}.`,
    inference?.clusters && `Intervals and p-values are clustered over ${counted(inference.clusters, "group")}.`,
  ];
  return [...firstRows(headings, terms, cellsOf, "term"), ...notes.filter(Boolean).map((note) => soft(note))];
}

function firstRows(headings, items, cellsOf, noun = "row") {
  return [table(headings, items.slice(0, ROWS_SHOWN).map(cellsOf)), cutNote(ROWS_SHOWN, items.length, noun)];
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
    flat.length > 0 && firstRows(["Name", "Value"], flat, ([name, item]) => [name, h(".wrapped", inline(item))]),
    nested.slice(0, PARTS_SHOWN).map(part),
    cutNote(PARTS_SHOWN, nested.length, "part"),
  ];
}

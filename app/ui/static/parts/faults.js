// The one way to show a fault or a warning, with its remedies.

import { h } from "../dom.js";
import { count } from "../format.js";
import { remedyLabel, worded } from "../remedies.js";

// The server lists no more.
const MOST_FAULTS = 20;

/** @typedef {(remedy: {option: string, value: any}) => (() => void) | undefined} Applier What applies a remedy, if it can. */

/** @param {Applier} [applier] */
export function failure(error, applier) {
  const problem = error.problem ?? { detail: error.message };
  const cells = (problem.errors ?? []).filter((fault) => "row" in fault);
  const content = cells.length ? badCells(cells) : h("p", worded(problem));
  const remedies = [problem, ...cells].flatMap((one) => one.remedies ?? []);
  return h(".note.bad.stack", { role: "alert" }, content, remedyButtons(remedies, applier));
}

/** @param {Applier} [applier] */
export function notes(warnings, applier) {
  return warnings.map((one) => h(".note.stack", h("p", worded(one)), remedyButtons(one.remedies ?? [], applier)));
}

/** Rows count from 0 in the API, and people look for a spreadsheet's line. */
function badCells(faults) {
  const placeOf = ({ row, line, column }) =>
    (line ? `Line ${count(line)}` : `Row ${count(row + 1)}`) + (column == null ? "" : `, ${column}`);
  const items = faults.map((fault) => h("li", h("strong", `${placeOf(fault)}: `), fault.cause ?? fault.message));
  return [h("ul", items), faults.length === MOST_FAULTS && h("p", "These are the first, and there may be more.")];
}

/** @param {Applier} [applier] */
function remedyButtons(remedies, applier) {
  const buttons = new Map();
  for (const remedy of remedies) {
    const onclick = applier?.(remedy);
    if (onclick) buttons.set(remedyLabel(remedy), onclick);
  }
  const shown = [...buttons].map(([label, onclick]) => h("button.small", { type: "button", onclick }, label));
  return shown.length > 0 && h(".row", shown);
}

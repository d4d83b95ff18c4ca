// The API's options that the console has controls for: their labels, and the words for their values.

import { h } from "./dom.js";
import { sentenceCase } from "./format.js";

/**
 * @typedef {object} Option
 * @property {string} label
 * @property {string} [usual] What happens while it is left out.
 * @property {Record<string, string | undefined>} [values]
 * @property {boolean} [list] It is typed with semicolons between its items.
 * @property {string} [hint]
 */

/** For an upload. @type {Record<string, Option>} */
export const READING = {
  sheet: { label: "Sheet", usual: "The largest" },
  header: { label: "First row", usual: "Detect", values: { true: "Names", false: "Data" } },
  first_row: { label: "From row", usual: "Detect" },
  last_row: { label: "To row", usual: "The end" },
  orient: { label: "JSON's outer names", usual: "Detect", values: { columns: "Columns", index: "Rows" } },
  encoding: { label: "Encoding", usual: "Detect" },
  delimiter: { label: "Delimiter", usual: "Detect" },
  decimal: { label: "Decimal mark", usual: "Detect", values: { ".": "Point", ",": "Comma" } },
  date_order: {
    label: "Date order",
    usual: "Detect",
    values: { dmy: "Day first", mdy: "Month first", ymd: "Year first" },
  },
  totals: { label: "Last row", usual: "Detect", values: { keep: "Data", drop: "Totals, to leave out" } },
  categorical: { label: "Categories", usual: "column; column", list: true },
  numeric: { label: "Numbers", usual: "column; column", list: true },
  text: { label: "Free text", usual: "column; column", list: true },
  missing: { label: "Missing values", usual: "marker; column:marker", list: true },
};

/** For training, with any algorithm. @type {Record<string, Option>} */
export const TRAINING = {
  task: { label: "Task", usual: "Detect", values: { classification: "Classes", regression: "A number" } },
  readable: { label: "Which models", usual: "Readable, unless another is better", values: { true: "Only readable" } },
  class_weight: { label: "Class weights", usual: "As they are", values: { balanced: "Balanced" } },
  calibration: {
    label: "Calibration",
    usual: "None",
    values: { platt: "Platt", isotonic: "Isotonic", binning: "Binning" },
  },
  positive_class: { label: "Positive class", usual: "Detect" },
  threshold: { label: "Threshold", usual: "Most probable class", values: { f1: "Best F1", youden: "Best Youden's J" } },
};

/** For `evaluation`. Each also takes the name of a column. @type {Record<string, Option>} */
export const TYING = {
  group_by: {
    label: "Keep rows together by",
    hint: "An entity, such as the patient",
    usual: "Detect",
    values: { false: "Nothing" },
  },
  order_by: { label: "Test on later rows by", hint: "A date", usual: "Detect", values: { false: "Nothing" } },
};

const OTHERS = { algorithm: "Algorithm", target: "Column to predict", metric: "Metric" };

/** Its value is empty while the option is left out. */
export function controlFor(/** @type {Option} */ { usual, values }) {
  if (!values) return h("input", { placeholder: usual });
  const choices = [["", usual], ...Object.entries(values)];
  return h(
    "select",
    choices.map(([value, text]) => h("option", { value }, text)),
  );
}

/** An algorithm's settings are labelled by their names. @returns {Option} */
export function describe(option) {
  if (option in OTHERS) return { label: OTHERS[option] };
  if (option.startsWith("evaluation.")) return TYING[option.slice("evaluation.".length)];
  if (option.startsWith("params.")) return { label: sentenceCase(option.slice("params.".length)) };
  return READING[option] ?? TRAINING[option];
}

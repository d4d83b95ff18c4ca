// The API's options that the console has controls for: their labels, and the words for their values.

import { h } from "./dom.js";
import { sentenceCase } from "./format.js";

/** For an upload. A `list` is typed with semicolons between its items. */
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

/** For training, with any algorithm. */
export const TRAINING = {
  readable: { label: "Which models", usual: "Readable, unless another is better", values: { true: "Only readable" } },
  class_weight: { label: "Class weights", usual: "As they are", values: { balanced: "Balanced" } },
  calibration: {
    label: "Calibration",
    usual: "None",
    values: { platt: "Platt", isotonic: "Isotonic", binning: "Binning" },
  },
  threshold: { label: "Threshold", usual: "Most probable class", values: { f1: "Best F1", youden: "Best Youden's J" } },
};

/** For `evaluation`. Each also takes the name of a column. */
export const TYING = {
  group_by: { label: "Keep rows together by", usual: "Detect", values: { false: "Nothing" } },
  order_by: { label: "Test on later rows by", usual: "Detect", values: { false: "Nothing" } },
};

/** Its value is empty while the option is left out. */
export function controlFor({ usual, values }) {
  if (!values) return h("input", { placeholder: usual });
  const choices = [["", usual], ...Object.entries(values)];
  return h(
    "select",
    choices.map(([value, text]) => h("option", { value }, text)),
  );
}

/** An algorithm's settings are labelled by their names. */
export function describe(option) {
  if (option === "algorithm") return { label: "Algorithm" };
  if (option.startsWith("evaluation.")) return TYING[option.slice("evaluation.".length)];
  if (option.startsWith("params.")) return { label: sentenceCase(option.slice("params.".length)) };
  return READING[option] ?? TRAINING[option];
}

// The server's faults and warnings, with their remedies as the console's controls.

import { describe, READING } from "./options.js";

const MOST_CHOICES = 8;

/** In these sentences, {} stands for what to do with the controls. */
const SENTENCE_OF_CODE = {
  model_not_found: "Train it first, or wait for its job.",
  not_promoted: "To serve this version, choose “Promote”.",
  nothing_to_roll_back: "Promote the version that you want.",
  logging_off: "An admin can turn it on under “Monitoring”.",
  no_id_column: "An admin can name it under “Prediction log”.",
  dataset_in_use: "Delete those versions first.",
  task_chosen: "For the other task, {}.",
  id_column: "To use it, tick it on the data set's page, and train again.",
  target_leak: "If it is known only after the outcome, or is made from it, untick it and train again.",
  single_class_predicted: "To single out the likeliest rows, {}.",
  no_better_than_baseline: "It does rank the rows, so {}.",
  grouped_by_entity: "If new rows will have the same values of it, {}.",
  ordered_by_time: "If new rows will be from the same period, {}.",
  invalid_target: "Predict a number of days, or {}.",
  other_sheets: "For another, {}.",
  title_rows: "If the first row is the header, {}.",
  no_header: "If it is a header, {}.",
  numeric_header: "If that row is data, {}.",
  header_like_data: "If the first row is data, {}.",
  repeated_header: "Delete it, or {}.",
  totals_row: "If it is data, {}.",
  maybe_totals: "If it is one, delete it, or for the last row {}.",
  text_among_numbers: "Mend the cell, or {}.",
  mixed_column: "If that means missing, {}.",
  read_as_codes: "For numbers, {}.",
  constant_column: "If those digits matter, {}.",
  wild_cell: "Mend the cell, or if it means missing, {}.",
  wild_target: "Mend the cell, or if it means missing, {}.",
  maybe_codes: "If they are different codes, {}.",
  labelled_numbers: "If that means missing, or for the labels, {}.",
  encoding_guessed: "If that is garbled, save it as UTF-8, or {}.",
  json_orient: "If they label rows, {}.",
  short_years: "Otherwise {}.",
};
/** For any other code. One as broad as `malformed_file` does not say which option settles it. */
const SENTENCE_OF_OPTION = {
  encoding: "Save the file as UTF-8, or {}.",
  delimiter: "If another character separates the cells, {}.",
  last_row: "If notes begin there, {}.",
};

/** For refusals whose words are about the API alone. */
const WORDS_OF_CODE = {
  job_not_found: "There is no such job. It may have been deleted.",
  dataset_not_found: "There is no such data set. It may have been deleted.",
  alias_not_found: "The model has no such version or alias.",
  alias_moved: "Production has changed since this page was loaded, so nothing was done. Reload it and look again.",
};

/** A problem, a fault or a warning in words. A remedy that the console has no control for is left unsaid. */
export function worded(advised) {
  const { code, cause, remedies = [], detail, message } = advised;
  if (code in WORDS_OF_CODE || !cause) return WORDS_OF_CODE[code] ?? detail ?? message;
  const usable = remedies.filter(isOffered);
  const sentence = SENTENCE_OF_CODE[code] ?? SENTENCE_OF_OPTION[usable[0]?.option] ?? "To settle it, {}.";
  if (sentence.includes("{}") && !usable.length) return cause;
  return `${cause} ${sentence.replace("{}", () => action(usable))}`;
}

/** What a button says that applies this remedy. */
export function remedyLabel({ option, value }) {
  const { label, values } = describe(option);
  return `${label}: ${values?.[value] ?? value}`;
}

function isOffered({ option, value }) {
  if (option === "ignore") return true;
  const control = describe(option);
  return control && (value == null || !control.values || Object.hasOwn(control.values, value));
}

function action(remedies) {
  const byOption = Map.groupBy(remedies.slice(0, MOST_CHOICES), ({ option }) => option);
  const settings = [...byOption].map(([option, choices]) => {
    if (option === "ignore") return "that column unticked";
    const { label, values } = describe(option);
    const named = choices.filter(({ value }) => value != null).map(({ value }) => `“${values?.[value] ?? value}”`);
    return named.length ? `“${label}” set to ${named.join(" or ")}` : `“${label}” filled in`;
  });
  const step = remedies[0].option in READING ? "read it" : "train again";
  return `${step} with ${settings.join(", or with ")}`;
}

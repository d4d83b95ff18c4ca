// A linear model's terms: to search, to sort, and to take away.

import { save } from "../api.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { field, select, soft } from "../parts/basics.js";
import { longTable } from "../parts/tables.js";

const ORDERS = {
  "As in the data": () => 0,
  "Strongest first": (a, b) => Math.abs(b.standardized) - Math.abs(a.standardized),
  "Highest first": (a, b) => b.standardized - a.standardized,
  "Lowest first": (a, b) => a.standardized - b.standardized,
  "By name": (a, b) => a.term.localeCompare(b.term),
};

export function coefficients({ terms, reference_levels: levels, reference_class: referenceClass, inference }, version) {
  const classes = [...new Set(terms.map((term) => term.class))];
  const columns = columnsFor(terms, classes);
  const cellsOf = (term) => columns.map(([, cellOf]) => cellOf(term));
  const headings = columns.map(([title]) => title);
  const shown = longTable(headings, terms, cellsOf, ({ term }) => term, "term");
  const [order, label] = [select(Object.keys(ORDERS)), select([["", "All"], ...classes.map(String)])];
  const isChosen = (term) => !label.value || String(term.class) === label.value;
  const onchange = () => shown.show(terms.filter(isChosen).sort(ORDERS[order.value]));
  const onclick = () => save(asCsv(terms), `${version.model}-v${version.version}-coefficients.csv`);
  const references = Object.entries(levels).map(([feature, level]) => `${feature}=${level}`);
  const remarks = [
    classes.length === 1 && classes[0] != null && `They add to the log-odds of “${classes[0]}”.`,
    references.length > 0 && `Levels are measured against ${references.join(", ")}.`,
    referenceClass != null && `Classes are measured against ${referenceClass}.`,
    inference?.clusters && `Intervals and p-values are clustered over ${counted(inference.clusters, "group")}.`,
  ];
  return [
    h(".fields", { onchange }, classes.length > 1 && field("Class", label), field("Order", order)),
    shown,
    remarks.filter(Boolean).map((remark) => soft(remark)),
    h(".row", h("button", { onclick }, "Download as CSV")),
  ];
}

/** Each is a title, and what gives a term's cell. An interval follows what it is of. */
function columnsFor(terms, classes) {
  const [isTested, hasOdds] = [terms.some((term) => term.p_value != null), classes[0] != null];
  const figure = (key) => (term) => number(term[key]);
  const interval = (low, high) => (term) => (term[low] == null ? "–" : `${number(term[low])} to ${number(term[high])}`);
  return [
    ["Term", ({ term }) => term],
    classes.length > 1 && ["Class", (term) => String(term.class)],
    ["Coefficient", figure("coefficient")],
    isTested && ["Coefficient's 95% interval", interval("coefficient_ci_low", "coefficient_ci_high")],
    ["Standardised", figure("standardized")],
    hasOdds && ["Odds ratio", figure("odds_ratio")],
    hasOdds && isTested && ["Odds ratio's 95% interval", interval("ci_low", "ci_high")],
    isTested && ["p", figure("p_value")],
  ].filter(Boolean);
}

function asCsv(terms) {
  const written = (value) => {
    if (typeof value !== "string") return value ?? "";
    // A spreadsheet would run such a text as a formula.
    return `"${value.replace(/^(?=[=+\-@\t\r])/, "'").replaceAll('"', '""')}"`;
  };
  const rows = [Object.keys(terms[0]), ...terms.map(Object.values)];
  return new Blob(["\ufeff", ...rows.map((row) => `${row.map(written).join(",")}\r\n`)], { type: "text/csv" });
}

// An additive model's tables as pictures, and a scorecard as its table of points.

import { get } from "../api.js";
import { h } from "../dom.js";
import { count, counted, number, percent } from "../format.js";
import { card, field, select, soft } from "../parts/basics.js";
import { plot } from "../parts/plots.js";
import { table } from "../parts/tables.js";

const DRAWN_AT_ONCE = 6;

export async function shapeCards(path, version) {
  const { shapes, points } = await get(`${path}/shapes`);
  // Of many classes, each table comes once for each.
  const tables = shapes.filter((shape) => shape.class === shapes[0].class);
  if (!tables.length) return soft("No feature adds anything to this model.");
  const drawn = points ? [] : tables.slice(0, DRAWN_AT_ONCE);
  const others = tables.slice(drawn.length);
  return [
    points && scorecard(tables, points, version),
    h(
      ".pair",
      drawn.map((shape) => picture(path, version, [shape])),
      others.length > 0 && picture(path, version, others),
    ),
    version.unused.length > 0 && soft(`These add nothing, and are not used: ${version.unused.join(", ")}.`),
  ];
}

const nameOf = ({ features }) => features.join(" × ");

/** With a menu, if there are several tables to choose from. */
function picture(path, { classes }, shapes) {
  const controls = {};
  if (shapes.length > 1)
    controls.shape = field("Table", select(shapes.map((shape, at) => [String(at), nameOf(shape)])));
  if (classes?.length > 2) controls.label = field("Class", select([["", "The most affected"], ...classes.map(String)]));
  const query = ({ shape = 0, ...others }) => [
    ...shapes[shape].features.map((name) => ["feature", name]),
    ...Object.entries(others),
  ];
  const description = shapes.length > 1 ? "The effect of a feature" : `The effect of ${nameOf(shapes[0])}`;
  return plot(`${path}/plots/shape.svg`, description, controls, query);
}

function scorecard(shapes, { base, odds, double }, { positive_class }) {
  const rowsOf = (shape) =>
    shape.bins.map((bin, at) => [
      at ? "" : h("strong", nameOf(shape)),
      bin.label,
      h("strong", String(bin.points)),
      count(Math.round(bin.rows)),
      percent(bin.event_rate),
      number(bin.weight_of_evidence),
      at ? "" : number(shape.information_value),
    ]);
  const headings = ["Feature", "Bin", "Points", "Rows", "Event rate", "Weight of evidence", "Information value"];
  return card(
    `Scorecard of ${counted(shapes.length, "feature")}`,
    soft(
      `Add up one bin of each feature. ${number(base)} points mean ${number(odds)} to 1 against “${positive_class}”, and ${number(double)} more double those odds.`,
    ),
    table(headings, shapes.flatMap(rowsOf)),
  );
}

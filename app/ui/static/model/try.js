import { call, get, save, send } from "../api.js";
import { fill, h } from "../dom.js";
import { counted, number, percent, signed } from "../format.js";
import { bars, card, curl, dropZone, field, form, notes, select, soft } from "../parts.js";

const MOST_IN_A_MENU = 200;
const MOST_BARS = 12;
const REASONS = 3;
const INTERVAL = 0.9;

export async function tryTab({ path, version }) {
  const [schema, example] = await Promise.all([
    get(`${path}/versions/${version.version}/schema`),
    firstRow(version.dataset),
  ]);
  const controls = version.features.map(({ name, type }, at) =>
    control(type, schema.properties[name], example.get(name), at),
  );
  const cells = () => version.features.map(({ name, type }, at) => [name, cellOf(controls[at].input.value, type)]);
  const predict = `${path}/predict?version=${version.version}&log=false`;
  const wishes = `explain=true&reasons=${REASONS}${version.max_interval >= INTERVAL ? `&interval=${INTERVAL}` : ""}`;
  const request = () => ["POST", `${predict}&${wishes}`, { rows: [Object.fromEntries(cells())] }];

  const answer = card("The answer", soft("Fill in a row, and choose “Predict”. An empty field is a missing value."));
  const command = curl(request, true);
  const submit = async () =>
    void fill(answer, answer.firstChild, explained(await call(...request()), version, new Map(cells())));
  const fields = h(
    ".fields",
    controls.map(({ input, list }, at) => [field(version.features[at].name, input), list]),
  );
  fields.oninput = command.update;
  const scoreFile = async (file) => {
    const response = await send("POST", `${predict}&spreadsheet=true`, file, { Accept: "text/csv" });
    await save(response, "predictions.csv");
    return notes(JSON.parse(response.headers.get("Melonserve-Warnings") ?? "[]"));
  };
  return [
    h(".pair", card("A row", form("Predict", submit, fields), command), answer),
    card(null, dropZone("Predict a whole file", "You get a CSV file with an answer for each row, in order", scoreFile)),
  ];
}

/** Values to start from, if the data set is still there. */
async function firstRow(dataset) {
  const first = dataset && (await get(`/v1/datasets/${dataset}/rows?limit=1`).catch(() => null));
  return new Map(first?.columns.map((name, at) => [name, first.data[0][at]]));
}

function control(type, property, example, at) {
  const value = example ?? "";
  if (type === "numeric") return { input: h("input", { type: "number", step: "any", placeholder: "missing", value }) };
  if (type === "datetime") return { input: h("input", { placeholder: "ISO 8601", value }) };
  if (type === "text") return { input: h("input", { placeholder: "missing", value }) };
  const levels = property.anyOf[0].enum;
  if (levels.length <= MOST_IN_A_MENU) return { input: select([["", "(missing)"], ...levels], value) };
  const list = h(
    "datalist",
    { id: `levels-${at}` },
    levels.slice(0, 5000).map((level) => h("option", { value: level })),
  );
  return { input: h("input", { list: list.id, placeholder: "missing", value }), list };
}

const cellOf = (text, type) => (text === "" ? null : type === "numeric" ? Number(text) : text);

function signedBars(amounts) {
  const largest = Math.max(...amounts.map(([, amount]) => Math.abs(amount)));
  return bars(
    amounts.map(([name, amount]) => [name, amount / largest, signed(amount)]),
    true,
  );
}

function inWords(reasons, output) {
  const moves = reasons[0].contribution > 0 ? "raises" : "lowers";
  return `What ${moves} the ${output} most: ${reasons.map(({ text }) => text).join("; ")}.`;
}

const wordBars = ([name, words]) =>
  words.length > 0 && [soft(`The words of ${name}:`), signedBars(words.map(({ word, weight }) => [word, weight]))];

function explained(answer, version, cells) {
  const { classes, predictions, probabilities, warnings, explanations, reasons, intervals, points } = answer;
  const [{ base, contributions, path, words = {} }] = explanations;
  const chances = (classes ?? []).map((label, at) => [
    String(label),
    probabilities[0][at],
    percent(probabilities[0][at]),
  ]);
  const parts = Object.entries(contributions)
    .filter(([, amount]) => amount)
    .sort((a, b) => Math.abs(b[1]) - Math.abs(a[1]));
  const sum = (entries) => entries.reduce((total, [, amount]) => total + amount, 0);
  const shown = parts
    .slice(0, MOST_BARS)
    .map(([name, amount]) => [`${name} = ${cells.get(name) ?? "missing"}`, amount]);
  if (parts.length > MOST_BARS) shown.push([counted(parts.length - MOST_BARS, "other"), sum(parts.slice(MOST_BARS))]);
  const label = classes?.length === 2 ? classes[1] : predictions[0];
  const output = !classes ? "prediction" : `${version.explains === "score" ? "score" : "probability"} of “${label}”`;
  return [
    h(
      "",
      soft(version.target),
      h("p.figure", { role: "status" }, classes ? String(predictions[0]) : number(predictions[0])),
      intervals && soft(`${INTERVAL * 100}% interval: ${intervals[0].map(number).join(" to ")}`),
      points && soft(counted(points[0], "point")),
    ),
    classes && bars(chances.sort((a, b) => b[1] - a[1]).slice(0, 5)),
    notes(warnings),
    h("h2", "Why"),
    reasons[0].length > 0 && soft(inWords(reasons[0], output)),
    path.length > 0 &&
      h(
        "ol.path",
        path.map((step) => h("li", step)),
      ),
    soft(
      `The ${output} starts at ${number(base)}, and the features take it to ${number(base + sum(parts))}${version.calibration ? ", before calibration" : ""}.`,
    ),
    signedBars(shown),
    Object.entries(words).map(wordBars),
  ];
}

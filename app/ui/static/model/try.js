import { call, get, hasRemedy, save, send } from "../api.js";
import { fill, h } from "../dom.js";
import { stemOf } from "../format.js";
import { curl, form, remember } from "../parts/actions.js";
import { card, field, select, soft } from "../parts/basics.js";
import { notes } from "../parts/faults.js";
import { fileDrop, rereading } from "../parts/files.js";
import { answered, INTERVAL } from "./answer.js";

const [MOST_IN_A_MENU, MOST_SUGGESTED] = [200, 5000];
const REASONS = 3;

export async function tryTab({ path, versionPath, version }) {
  const [schema, example] = await Promise.all([get(`${versionPath}/schema`), firstRow(version.dataset)]);
  const controls = version.features.map(({ name, type }, at) => {
    const { input, list } = control(type, schema.properties[name], example.get(name), at);
    return { name, type, input, shown: [field(name, input), list] };
  });
  const inputs = controls.map(({ input }) => input);
  remember(`try ${versionPath}`, inputs);
  const cells = () => controls.map(({ name, type, input }) => [name, cellOf(input.value, type)]);
  const predict = `${path}/predict?version=${version.version}`;
  const wishes = `explain=true&reasons=${REASONS}${version.max_interval >= INTERVAL ? `&interval=${INTERVAL}` : ""}`;
  const body = () => ({ rows: [Object.fromEntries(cells())] });
  // What is tried here is not live traffic. What a program sends with the copied command is.
  const tryOut = `${predict}&log=false`;

  const [answer, command] = [h(".stack"), curl(() => ["POST", `${predict}&${wishes}`, body()])];
  let edits = 0;
  const clear = () => fill(answer, soft("Fill in a row, and choose “Predict”. An empty field is a missing value."));
  const submit = async () => {
    const [row, editsBefore] = [new Map(cells()), edits];
    clear();
    const found = await call("POST", `${tryOut}&${wishes}`, body());
    if (edits !== editsBefore) return;
    fill(answer, answered(found, version, row));
    answer.firstElementChild?.scrollIntoView({ block: "nearest" });
  };
  const oninput = () => {
    edits++;
    clear();
    command.update();
  };
  clear();
  const shown = controls.map((one) => one.shown);
  const hint = "You get it back as CSV, with the answers beside your own columns";
  return [
    h(
      ".pair",
      card("A row", form("Predict", submit, h(".fields", { oninput }, shown)), command),
      card("The answer", answer),
    ),
    card(
      null,
      fileDrop("Predict a whole file", hint, (file, options, again) => predictFile(tryOut, file, options, again)),
    ),
  ];
}

async function predictFile(predict, file, options, again) {
  const ask = (keep) => send("POST", `${predict}&spreadsheet=true${keep}&${options}`, file, { Accept: "text/csv" });
  let clash = "";
  const response = await ask("&keep=*").catch((error) => {
    if (!hasRemedy(error, "keep")) throw error;
    clash = `${error.problem.cause} So it has only the answers. To get your columns too, rename that one.`;
    return ask("");
  });
  const name = `${stemOf(file.name)}-predictions.csv`;
  save(await response.blob(), name);
  const warnings = JSON.parse(response.headers.get("Melonserve-Warnings") ?? "[]");
  return [
    h("p.note.good", `Saved as ${name}.`),
    clash && h("p.note", clash),
    notes(warnings, rereading(options, again)),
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
  if (type === "datetime") return { input: h("input", { placeholder: "2024-03-31", value }) };
  if (type === "text") return { input: h("input", { placeholder: "missing", value }) };
  const levels = property.anyOf[0].enum;
  if (levels.length <= MOST_IN_A_MENU) return { input: select([["", "(missing)"], ...levels], String(value)) };
  const suggestions = levels.slice(0, MOST_SUGGESTED).map((level) => h("option", { value: level }));
  const list = h("datalist", { id: `levels-${at}` }, suggestions);
  return { input: h("input", { list: list.id, placeholder: "missing", value }), list };
}

function cellOf(text, type) {
  if (text === "") return null;
  return type === "numeric" ? Number(text) : text;
}

import { call, get } from "../api.js";
import { go, h, query, url } from "../dom.js";
import { form } from "../parts/actions.js";
import { aliasBadge, badge, card, field, heading, link, modelNameInput, select, soft } from "../parts/basics.js";
import { pagedTable } from "../parts/tables.js";
import { datasetChoices } from "./datasets.js";

export async function modelsPage() {
  const cellsOf = (model) => {
    const serving = Object.entries(model.aliases).map(([alias, version]) =>
      aliasBadge(alias, `${alias} · v${version}`),
    );
    const tags = model.tags.map((tag) => badge(tag));
    return [
      h(".row", link(url`#/models/${model.name}`, h("strong", model.name)), tags),
      h(".row", serving),
      `v${model.latest_version}`,
      model.version_count,
      model.logging ? "On" : "Off",
    ];
  };
  const headings = ["Model", "Serving", "Latest", "Versions", "Prediction log"];
  const whenEmpty = "No models yet. Choose “Train a model”, and drop in a file.";
  const training = h("a.button.primary", { href: "#/datasets" }, "Train a model");
  return [
    heading("Models", "Each has numbered versions, and aliases that callers use.", training),
    card(null, pagedTable("/v1/models", await get("/v1/models"), headings, cellsOf, whenEmpty)),
    card(null, importing()),
  ];
}

function importing() {
  const [name, file] = [modelNameInput(), h("input", { type: "file", required: true })];
  const [target, classes, dataset] = [h("input"), h("input"), select([["", "None"]])];
  const submit = async () => {
    const options = query({ target: target.value.trim(), dataset: dataset.value });
    for (const label of classes.value.split(",").filter((text) => text.trim())) options.append("classes", label.trim());
    const made = await call("POST", `${url`/v1/models/${name.value}/import`}?${options}`, file.files?.[0]);
    go(url`#/models/${made.model}/${made.version}`);
  };
  const fields = h(
    ".fields",
    field("Model name", name),
    h(".wider", field("Model file", file)),
    field("It predicts", target, "For another library's model"),
    field("Its classes", classes, "In its own order, with commas"),
    h(".wider", field("It learned from", dataset, "For drift and dependence plots")),
  );
  const about = soft("An export in JSON, XGBoost's JSON or LightGBM's text.");
  const shown = h("details", h("summary", "Import a model file"), form("Import", submit, about, fields));
  const offerData = async () => {
    for (const { choice } of await datasetChoices([]).catch(() => [])) dataset.add(new Option(choice[1], choice[0]));
  };
  shown.addEventListener("toggle", offerData, { once: true });
  return shown;
}

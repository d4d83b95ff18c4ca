import { call } from "../api.js";
import { go, h, url } from "../dom.js";
import { badge, card, field, form, heading, link, pagedTable } from "../parts.js";

export const aliasBadge = (alias, text = alias) => badge(text, alias === "production" ? "good" : "info");

export async function modelsPage() {
  const cellsOf = (model) => [
    link(url`#/models/${model.name}`, h("strong", model.name)),
    h(
      ".row",
      Object.entries(model.aliases).map(([alias, version]) => aliasBadge(alias, `${alias} · v${version}`)),
    ),
    `v${model.latest_version}`,
    model.version_count,
    model.logging ? "On" : "Off",
  ];
  const headings = ["Model", "Serving", "Latest", "Versions", "Prediction log"];
  return [
    heading(
      "Models",
      "Each has numbered versions, and aliases that callers use.",
      h("a.button.primary", { href: "#/datasets" }, "Train a model"),
    ),
    card(
      null,
      await pagedTable("/v1/models", headings, cellsOf, "No models yet. Choose “Train a model”, and drop in a file."),
    ),
    card(null, h("details", h("summary", "Import a model file"), importForm())),
  ];
}

function importForm() {
  const name = h("input", { required: true });
  const file = h("input", { type: "file", accept: ".json", required: true });
  const submit = async () => {
    const made = await call("POST", url`/v1/models/${name.value}/import`, file.files[0]);
    go(url`#/models/${made.model}/${made.version}`);
  };
  return form("Import", submit, h(".pair", field("Model name", name), field("Exported JSON", file)));
}

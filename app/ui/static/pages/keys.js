import { call, get, getAll } from "../api.js";
import { h, url } from "../dom.js";
import { when } from "../format.js";
import { button, confirmed, form } from "../parts/actions.js";
import { badge, card, field, heading, isModelName, MODEL_NAME_RULE, select, soft } from "../parts/basics.js";
import { live } from "../parts/live.js";
import { pagedTable } from "../parts/tables.js";

const SCOPES = [
  ["predict", "predict"],
  ["train", "train: also data and versions"],
  ["admin", "admin: also rollouts and keys"],
];

export async function keysPage(me) {
  const title = heading("Keys", "Give each caller its own, with no more reach than it needs.");
  if (me.scope !== "admin" || me.models)
    return [title, card(null, soft("Managing keys needs a key with the scope admin, for all models."))];
  const revoke = (key) => async () => {
    const detail = key.id === me.id ? "It is the key that you are using." : "Whatever uses it is refused at once.";
    if (!(await confirmed(`Revoke ${key.name}?`, detail, "Revoke"))) return;
    await call("DELETE", url`/v1/keys/${key.id}`);
    await list.refresh();
  };
  const cellsOf = (key) => [
    h("strong", key.name),
    badge(key.scope),
    key.models?.join(", ") ?? badge("all models", "info"),
    when(key.created_at),
    button("Revoke", revoke(key), "small"),
  ];
  const headings = ["Name", "Scope", "Models", "Made", "Action"];
  const draw = (page) => pagedTable("/v1/keys", page, headings, cellsOf, "Only the admin key.");
  const list = await live(() => get("/v1/keys"), draw);
  return [title, card("New key", newKeyForm(list.refresh)), card("Keys in use", list)];
}

function newKeyForm(onMade) {
  const [name, scope] = [h("input", { required: true, maxLength: 100 }), select(SCOPES)];
  const reach = select([
    ["all", "All models"],
    ["some", "Only some"],
  ]);
  const models = h("input", { required: true, disabled: true });
  const modelsField = Object.assign(field("Their names", models, "With commas between them"), { hidden: true });
  reach.oninput = () => {
    models.disabled = reach.value === "all";
    modelsField.hidden = models.disabled;
  };
  // The key stays when the form is used again, since it is never shown a second time.
  const made = h(".stack.outcome", { ariaLive: "polite" });
  const create = async () => {
    const names = models.disabled ? null : (models.value.match(/[^\s,]+/g) ?? []);
    if (names && !(await areMeant(names))) return;
    const key = await call("POST", "/v1/keys", { name: name.value, scope: scope.value, models: names });
    // Without a name, a second click makes no second key.
    name.value = "";
    made.append(h("p.note.good", `Copy the key of ${key.name} now. It is not shown again.`), h("pre", key.key));
    await onMade();
  };
  const fields = h(".fields", field("Name", name), field("Scope", scope), field("Reach", reach), modelsField);
  return [form("Make key", create, fields), made];
}

async function areMeant(names) {
  if (!names.length) throw new Error("Name at least one model, or set “Reach” to “All models”.");
  if (!names.every(isModelName)) throw new Error(MODEL_NAME_RULE);
  const known = new Set((await getAll("/v1/models")).map(({ name }) => name));
  const unknown = names.filter((name) => !known.has(name)).map((name) => `“${name}”`);
  const detail = "The key would reach a model only once one has that very name.";
  return !unknown.length || confirmed(`There is no model ${unknown.join(" or ")}`, detail, "Make it anyway");
}

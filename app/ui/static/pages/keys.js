import { call } from "../api.js";
import { fill, h, url } from "../dom.js";
import { when } from "../format.js";
import { badge, button, card, confirmed, field, form, heading, pagedTable, select } from "../parts.js";

export async function keysPage() {
  const list = card("Keys in use");
  const revoke = (key) => async () => {
    if (!(await confirmed(`Revoke ${key.name}?`, "Whatever uses it is refused at once.", "Revoke"))) return;
    await call("DELETE", url`/v1/keys/${key.id}`);
    await refresh();
  };
  const cellsOf = (key) => [
    h("strong", key.name),
    badge(key.scope),
    key.models?.join(", ") ?? "All",
    when(key.created_at),
    button("Revoke", revoke(key), "small"),
  ];
  const refresh = async () =>
    void fill(
      list,
      list.firstChild,
      await pagedTable("/v1/keys", ["Name", "Scope", "Models", "Made", ""], cellsOf, "Only the admin key."),
    );

  const [name, scope, models] = [
    h("input", { required: true }),
    select(["predict", "train", "admin"]),
    h("input", { placeholder: "All" }),
  ];
  const create = async () => {
    const key = await call("POST", "/v1/keys", {
      name: name.value,
      scope: scope.value,
      models: models.value.match(/[^\s,]+/g),
    });
    await refresh();
    return [h("p.note.good", "Copy the key now. It is not shown again."), h("pre", key.key)];
  };
  await refresh();
  return [
    heading("Keys", "Give each caller its own, with no more reach than it needs."),
    card(
      "New key",
      form("Make key", create, h(".fields", field("Name", name), field("Scope", scope), field("Models", models))),
    ),
    list,
  ];
}

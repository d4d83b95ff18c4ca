import { call } from "../api.js";
import { h, reload } from "../dom.js";
import { form } from "../parts/actions.js";
import { field, soft } from "../parts/basics.js";

export function loginPage(brand) {
  const key = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "current-password",
    pattern: "[ -~]+",
  });
  const logIn = async () => {
    const me = await call("GET", "/v1/me", undefined, { Authorization: `Bearer ${key.value.trim()}` });
    if (me.scope === "predict")
      throw new Error("This key can only predict. The console needs one with the scope train or admin.");
    sessionStorage.setItem("key", key.value.trim());
    sessionStorage.removeItem("reason");
    reload();
  };
  const reason = sessionStorage.getItem("reason");
  document.title = "Log in · Melonserve";
  return h(
    "section.card.stack.login",
    brand,
    h("h1", "Log in"),
    reason ? h("p.note", { role: "alert" }, reason) : null,
    soft("On a new server, the key is in the file ", h("code", "admin.key"), " in its data folder."),
    form("Log in", logIn, field("Key", key)),
  );
}

import { call } from "../api.js";
import { h, reload } from "../dom.js";
import { field, form, soft } from "../parts.js";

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
    reload();
  };
  return h(
    "section.card.stack.login",
    brand,
    h("h1", "Log in"),
    soft("On a new server, the key is in the file ", h("code", "admin.key"), " in its data folder."),
    form("Log in", logIn, field("Key", key)),
  );
}

// The frame of every page, and which page an address shows.

import { get, logOut, needsKey, storedKey } from "./api.js";
import { fill, h } from "./dom.js";
import { modelPage } from "./model/page.js";
import { datasetPage } from "./pages/dataset.js";
import { datasetsPage } from "./pages/datasets.js";
import { jobPage, jobsPage } from "./pages/jobs.js";
import { keysPage } from "./pages/keys.js";
import { loginPage } from "./pages/login.js";
import { modelsPage } from "./pages/models.js";
import { failure, tabs } from "./parts.js";

// The text of each section, the page of its list, and the page of one item.
const SECTIONS = new Map([
  ["models", ["Models", modelsPage, modelPage]],
  ["datasets", ["Data", datasetsPage, datasetPage]],
  ["jobs", ["Jobs", jobsPage, jobPage]],
  ["keys", ["Keys", keysPage, keysPage]],
]);
const brand = () => h("a.brand", { href: "#/models" }, h("img", { src: "/ui/static/logo.svg", alt: "" }), "Melonserve");
let latest = 0;

function header(section, me) {
  const managesKeys = needsKey && me?.scope === "admin" && !me.models;
  const entries = [...SECTIONS]
    .filter(([name]) => name !== "keys" || managesKeys)
    .map(([name, [text]]) => [`#/${name}`, text]);
  const who = needsKey && h(".who.row", h("span.soft", me?.name), h("button.small", { onclick: logOut }, "Log out"));
  return h("header.top", h("", brand(), tabs([...entries, ["/docs", "API"]], `#/${section}`), who));
}

async function show() {
  const turn = ++latest;
  if (needsKey && !storedKey()) return fill(document.body, h("main", loginPage(brand())));
  const [, wanted, ...rest] = location.hash.split("/");
  const section = SECTIONS.has(wanted) ? wanted : "models";
  let me, content;
  try {
    me = await get("/v1/me");
    content = await SECTIONS.get(section)[rest.length ? 2 : 1](me, ...rest.map(decodeURIComponent));
  } catch (error) {
    content = failure(error);
  }
  if (turn === latest) fill(document.body, header(section, me), h("main.stack", content));
}

addEventListener("hashchange", show);
show();

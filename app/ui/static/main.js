// The frame of every page, and which page an address shows.

import { get, logOut, needsKey, storedKey } from "./api.js";
import { fill, focusKeeper, h, reload } from "./dom.js";
import { modelPage } from "./model/page.js";
import { datasetPage } from "./pages/dataset.js";
import { datasetsPage, uploads } from "./pages/datasets.js";
import { jobPage, jobsPage } from "./pages/jobs.js";
import { keysPage } from "./pages/keys.js";
import { loginPage } from "./pages/login.js";
import { modelsPage } from "./pages/models.js";
import { badge, heading, tabs } from "./parts/basics.js";
import { failure } from "./parts/faults.js";

/** @type {Map<string, {title: string, list: Function, item: Function}>} */
const SECTIONS = new Map([
  ["models", { title: "Models", list: modelsPage, item: modelPage }],
  ["datasets", { title: "Data", list: datasetsPage, item: datasetPage }],
  ["jobs", { title: "Jobs", list: jobsPage, item: jobPage }],
  ["keys", { title: "Keys", list: keysPage, item: keysPage }],
]);
const brand = () => h("a.brand", { href: "#/models" }, h("img", { src: "/ui/static/logo.svg", alt: "" }), "Melonserve");
let [latest, shownAddress] = [0, ""];

function header(section, me) {
  const offered = [...SECTIONS].filter(([name]) => name !== "keys" || needsKey);
  const entries = [...offered.map(([name, { title }]) => [`#/${name}`, title]), ["/docs", "API"]];
  const reach = me && badge(me.models ? `${me.scope}, for ${me.models.join(", ")}` : me.scope);
  const leave = h("button.small", { onclick: () => logOut() }, "Log out");
  const who = needsKey && h(".who.row", me?.name !== me?.scope && h("span.soft", me.name), reach, leave);
  return h("header.top", h("", brand(), tabs("Sections", entries, `#/${section}`), who));
}

async function show() {
  const turn = ++latest;
  const address = location.hash;
  const refocus = focusKeeper(document.body);
  if (needsKey && !storedKey()) return fill(document.body, h("main", loginPage(brand())));
  // What is being left must not look current, nor take a click.
  document.querySelector("main")?.setAttribute("inert", "");
  const [wanted, ...rest] = address.split("/").slice(1).filter(Boolean);
  const section = SECTIONS.has(wanted) ? wanted : "models";
  let me, content;
  try {
    me = await get("/v1/me");
    const pages = SECTIONS.get(section);
    const draw = rest.length ? pages?.item : pages?.list;
    content = await draw?.(me, ...rest.map(decodeURIComponent));
  } catch (error) {
    const again = h("button", { onclick: reload }, "Try again");
    content = [heading("This page cannot be shown"), failure(error), h(".row", again)];
  }
  if (turn !== latest) return;
  // The list of data sets shows the uploads itself.
  const strip = (section !== "datasets" || rest.length > 0) && h(".brief", uploads);
  fill(document.body, header(section, me), h("main.stack", strip, content));
  if (address !== shownAddress) scrollTo(0, 0);
  if (!refocus()) document.querySelector("h1")?.focus({ preventScroll: true });
  shownAddress = address;
}

history.scrollRestoration = "manual";
addEventListener("hashchange", show);
show();

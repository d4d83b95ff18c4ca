// One version of a model, and its tabs.

import { get } from "../api.js";
import { go, h, url } from "../dom.js";
import { counted, when } from "../format.js";
import { aliasBadge, heading, select, tabs } from "../parts/basics.js";
import { evaluateTab } from "./evaluate.js";
import { monitoringTab } from "./monitoring.js";
import { overviewTab } from "./overview.js";
import { promoteButton, rolloutTab } from "./rollout.js";
import { tryTab } from "./try.js";
import { versionsTab } from "./versions.js";

const TABS = {
  overview: { title: "Overview", draw: overviewTab },
  try: { title: "Try it", draw: tryTab },
  evaluate: { title: "Evaluate", draw: evaluateTab },
  versions: { title: "Versions", draw: versionsTab },
  rollout: { title: "Rollout", draw: rolloutTab },
  monitoring: { title: "Monitoring", draw: monitoringTab },
};
const LATEST_SHOWN = 50;

export async function modelPage(me, name, ref, wantedTab = "") {
  const tab = Object.hasOwn(TABS, wantedTab) ? wantedTab : "overview";
  const path = url`/v1/models/${name}`;
  const model = await get(path);
  const alias = model.aliases.production && (await get(`${path}/aliases/production`));
  const [version, recent] = await Promise.all([
    get(path + url`/versions/${ref ?? alias?.version ?? "latest"}`),
    get(`${path}/versions?limit=${LATEST_SHOWN}&cursor=${Math.max(model.latest_version - LATEST_SHOWN, 0)}`),
  ]);
  const known = [version.version, ...Object.values(model.aliases), ...recent.items.map((one) => one.version)];
  const choices = [...new Set(known)].sort((a, b) => b - a).map((number) => [number, `Version ${number}`]);
  const address = (number, to = tab) => url`#/models/${name}/${number}/${to}`;
  const view = {
    isAdmin: me.scope === "admin",
    path,
    versionPath: `${path}/versions/${version.version}`,
    model,
    version,
    alias,
    recent: recent.items.reverse(),
    choices,
    address,
  };

  const picker = select(choices, version.version);
  picker.ariaLabel = "Version";
  picker.onchange = () => go(address(picker.value));
  const work = `predicts ${version.target} from ${counted(version.features.length, "feature")}`;
  const about = `${version.algorithm} · ${work} · ${when(version.created_at)}, by ${version.created_by}`;
  const held = version.aliases.map((one) => aliasBadge(one));
  const entries = Object.entries(TABS).map(([key, { title }]) => [address(version.version, key), title]);
  return [
    heading(name, about, held, picker, promoteButton(view, version.version, "primary")),
    tabs("This model", entries, address(version.version)),
    h(".stack", await TABS[tab].draw(view)),
  ];
}

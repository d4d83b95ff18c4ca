// One version of a model, and its tabs.

import { get } from "../api.js";
import { go, h, url } from "../dom.js";
import { counted, when } from "../format.js";
import { aliasBadge } from "../pages/models.js";
import { heading, select, tabs } from "../parts.js";
import { monitoringTab } from "./monitoring.js";
import { overviewTab } from "./overview.js";
import { promoteButton, rolloutTab } from "./rollout.js";
import { tryTab } from "./try.js";
import { versionsTab } from "./versions.js";

const TABS = new Map([
  ["overview", ["Overview", overviewTab]],
  ["try", ["Try it", tryTab]],
  ["versions", ["Versions", versionsTab]],
  ["rollout", ["Rollout", rolloutTab]],
  ["monitoring", ["Monitoring", monitoringTab]],
]);
const LATEST_SHOWN = 50;

export async function modelPage(me, name, ref, tab = "overview") {
  const path = url`/v1/models/${name}`;
  const model = await get(path);
  const alias = model.aliases.production && (await get(`${path}/aliases/production`));
  const production = alias?.version;
  const [version, recent] = await Promise.all([
    get(path + url`/versions/${ref ?? production ?? "latest"}`),
    get(`${path}/versions?limit=${LATEST_SHOWN}&cursor=${Math.max(model.latest_version - LATEST_SHOWN, 0)}`),
  ]);
  const numbers = [
    ...new Set([version.version, ...Object.values(model.aliases), ...recent.items.map((one) => one.version)]),
  ].sort((a, b) => b - a);
  const address = (number, to = tab) => url`#/models/${name}/${number}/${to}`;
  const choices = numbers.map((number) => [number, `Version ${number}`]);
  const view = {
    isAdmin: me.scope === "admin",
    path,
    model,
    version,
    alias,
    production,
    recent: recent.items.reverse(),
    choices,
    address,
  };

  const picker = Object.assign(select(choices, version.version), {
    ariaLabel: "Version",
    onchange: () => go(address(picker.value)),
  });
  const about = `${version.algorithm} · predicts ${version.target} from ${counted(version.features.length, "feature")} · ${when(version.created_at)}, by ${version.created_by}`;
  return [
    heading(
      name,
      about,
      version.aliases.map((held) => aliasBadge(held)),
      picker,
      promoteButton(view, version.version, "primary"),
    ),
    tabs(
      [...TABS].map(([key, [text]]) => [address(version.version, key), text]),
      address(version.version),
    ),
    h(".stack", await (TABS.get(tab) ?? TABS.get("overview"))[1](view)),
  ];
}

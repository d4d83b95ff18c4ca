import { call, get } from "../api.js";
import { h, reload } from "../dom.js";
import { percent, when } from "../format.js";
import {
  badge,
  bars,
  button,
  card,
  confirmed,
  curl,
  field,
  forcedIfAgreed,
  form,
  pagedTable,
  select,
  soft,
} from "../parts.js";

const ACTIONS = {
  first_version: "First version",
  move: "Moved",
  rollback: "Rolled back",
  delete: "Deleted",
  found: "Already there",
};
const aliasPath = ({ path }) => `${path}/aliases/production`;

/** It keeps a page that is out of date from undoing someone else's move. 0 stands for no alias. */
const expected = (view) => ({ expected_revision: view.alias?.revision ?? 0 });

async function change(method, path, body) {
  try {
    await call(method, path, body);
  } catch (error) {
    if (error.problem?.code !== "alias_moved") throw error;
    throw new Error("Production has changed since this page was loaded, so nothing was done. Reload it and look again.");
  }
}

async function move(view, state) {
  const put = (force) => change("PUT", aliasPath(view), { ...state, ...expected(view), force });
  if (await forcedIfAgreed(put, "This would break callers", "Move anyway")) reload();
}

export function promoteButton(view, number, style) {
  const promote = async () => {
    const detail = `It will answer all requests to ${view.model.name}. You can roll back at any time.`;
    if (await confirmed(`Put version ${number} into production?`, detail, "Promote"))
      await move(view, { version: number });
  };
  return view.isAdmin && number !== view.production && button("Promote", promote, style);
}

export async function rolloutTab(view) {
  if (!view.production) return card("Production", soft("No version is in production. Promote one."));
  const { alias } = view;
  const latest = await get(`${aliasPath(view)}/history?limit=2`);
  const share = alias.canary?.share ?? 0;
  const traffic = [[`Version ${alias.version}`, 1 - share, percent(1 - share)]];
  if (alias.canary) traffic.push([`Version ${alias.canary.version}, canary`, share, percent(share)]);
  const rollBack = async () => {
    const detail = "A canary or a shadow ends first. Otherwise the version before this one serves again.";
    if (!(await confirmed("Roll production back?", detail, "Roll back"))) return;
    await change("POST", `${aliasPath(view)}/rollback`, expected(view));
    reload();
  };
  const cellsOf = (entry) => [
    when(entry.created_at),
    entry.created_by,
    h(".row", ACTIONS[entry.action], entry.forced && badge("forced", "warn")),
    [
      entry.version && `v${entry.version}`,
      entry.canary && `canary v${entry.canary.version} at ${percent(entry.canary.share)}`,
      entry.shadow && `shadow v${entry.shadow}`,
    ]
      .filter(Boolean)
      .join(", "),
  ];
  const now = card(
    "Who answers in production",
    bars(traffic),
    alias.shadow && soft(`Version ${alias.shadow} is the shadow: it sees the requests, and answers nobody.`),
    view.isAdmin && latest.items.length > 1 && h(".row", button("Roll back", rollBack)),
  );
  return [
    h(".pair", now, view.isAdmin && trialCard(view, alias)),
    card("History", await pagedTable(`${aliasPath(view)}/history`, ["When", "Who", "What", "Serving"], cellsOf)),
  ];
}

function trialCard(view, alias) {
  const others = [["", "None"], ...view.choices.filter(([number]) => number !== alias.version)];
  const [canary, shadow] = [select(others, alias.canary?.version), select(others, alias.shadow)];
  const share = h("input", {
    type: "number",
    min: 0,
    max: 100,
    step: "any",
    required: true,
    value: Number((100 * (alias.canary?.share ?? 0.1)).toPrecision(10)),
  });
  const state = () => ({
    version: alias.version,
    canary: canary.value ? { version: Number(canary.value), share: share.value / 100 } : undefined,
    shadow: Number(shadow.value) || undefined,
  });
  const command = curl(() => ["PUT", aliasPath(view), { ...state(), ...expected(view) }]);
  const fields = h(
    ".fields",
    { oninput: command.update },
    field("Canary", canary),
    field("Its share, in %", share),
    field("Shadow", shadow),
  );
  return card(
    "Try a version on real traffic",
    form("Apply", () => move(view, state()), fields),
    command,
  );
}

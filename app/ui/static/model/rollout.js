import { call, get } from "../api.js";
import { h, reload } from "../dom.js";
import { percent, when } from "../format.js";
import { badge, bars, button, card, confirmed, curl, field, form, pagedTable, select, soft } from "../parts.js";

const ACTIONS = {
  first_version: "First version",
  move: "Moved",
  rollback: "Rolled back",
  delete: "Deleted",
  found: "Already there",
};
const aliasPath = ({ path }) => `${path}/aliases/production`;

/** `expected_version` keeps a page that is out of date from undoing someone else's move. */
async function move(view, state) {
  const body = { ...state, expected_version: view.production };
  try {
    await call("PUT", aliasPath(view), body);
  } catch (error) {
    if (error.code !== "breaking_change") throw error;
    if (!(await confirmed("This would break callers", error.message.replace(/ Once they.*/, ""), "Move anyway")))
      return;
    await call("PUT", aliasPath(view), { ...body, force: true });
  }
  reload();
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
  const [alias, latest] = await Promise.all([get(aliasPath(view)), get(`${aliasPath(view)}/history?limit=2`)]);
  const share = alias.canary?.share ?? 0;
  const traffic = [[`Version ${alias.version}`, 1 - share, percent(1 - share)]];
  if (alias.canary) traffic.push([`Version ${alias.canary.version}, canary`, share, percent(share)]);
  const rollBack = async () => {
    const detail = "A canary or a shadow ends first. Otherwise the version before this one serves again.";
    if (!(await confirmed("Roll production back?", detail, "Roll back"))) return;
    await call("POST", `${aliasPath(view)}/rollback`, { expected_version: alias.version });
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
  const command = curl(() => ["PUT", aliasPath(view), state()]);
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

import { call, get, onlyOnce } from "../api.js";
import { h, reload } from "../dom.js";
import { percent, when } from "../format.js";
import { button, confirmed, curl, forcedIfAgreed, form } from "../parts/actions.js";
import { badge, card, field, link, needsAdmin, percentInput, select, soft } from "../parts/basics.js";
import { live } from "../parts/live.js";
import { bars } from "../parts/plots.js";
import { pagedTable } from "../parts/tables.js";
import { trialFigures } from "./trials.js";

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

async function move(view, state) {
  const put = (force) => call("PUT", aliasPath(view), { ...state, ...expected(view), force });
  if (await forcedIfAgreed(put, "This would break callers", "Move anyway")) reload();
}

/** A sentence about the trials that a move ends, if any. */
function whatEnds(alias) {
  const trials = [
    alias?.canary && `the canary of version ${alias.canary.version}`,
    alias?.shadow && `the shadow of version ${alias.shadow}`,
  ].filter(Boolean);
  return trials.length ? ` This ends ${trials.join(" and ")}.` : "";
}

export function promoteButton(view, number, style) {
  if (number === view.alias?.version) return null;
  if (!view.isAdmin) return needsAdmin("Promoting it");
  const promote = async () => {
    const detail = `It will answer all requests to ${view.model.name}.${whatEnds(view.alias)} You can roll back.`;
    if (await confirmed(`Put version ${number} into production?`, detail, "Promote"))
      await move(view, { version: number });
  };
  return button("Promote", promote, style);
}

export async function rolloutTab(view) {
  const { alias, isAdmin, path } = view;
  if (!alias) return card("Production", soft("No version is in production. Promote one."));
  const historyPath = `${aliasPath(view)}/history`;
  const [history, figures] = await Promise.all([
    get(historyPath),
    live(() => get(`${path}/performance`), trialFigures),
  ]);
  const trying = card("Try a version on real traffic", isAdmin ? trialForm(view) : needsAdmin("A canary or a shadow"));
  const turnOn = link(view.address(view.version.version, "monitoring"), "Monitoring");
  const logHint = h("p.note", "The prediction log is off, so a trial gets no scores. Turn it on under ", turnOn, ".");
  return [
    h(".pair", servingCard(view), trying),
    card("Canaries and shadows", !view.model.logging && logHint, figures),
    card("History", pagedTable(historyPath, history, ["When", "Who", "What", "Serving"], moveCells, "")),
  ];
}

function servingCard(view) {
  const { alias } = view;
  const share = alias.canary?.share ?? 0;
  const traffic = [[`Version ${alias.version}`, 1 - share, percent(1 - share)]];
  if (alias.canary) traffic.push([`Version ${alias.canary.version}, canary`, share, percent(share)]);
  const submit = onlyOnce();
  const rollBack = async () => {
    const detail = `Version ${alias.rollback_to} will answer all requests.${whatEnds(alias)}`;
    if (!(await confirmed("Roll production back?", detail, "Roll back"))) return;
    await submit("POST", `${aliasPath(view)}/rollback`, expected(view));
    reload();
  };
  return card(
    "Who answers in production",
    bars(traffic),
    alias.shadow && soft(`Version ${alias.shadow} is the shadow: it sees the requests, and answers nobody.`),
    alias.rollback_to && (view.isAdmin ? h(".row", button("Roll back", rollBack)) : needsAdmin("Rolling back")),
  );
}

function moveCells({ created_at: time, created_by: who, action, forced, version, canary, shadow }) {
  const serving = [
    version && `v${version}`,
    canary && `canary v${canary.version} at ${percent(canary.share)}`,
    shadow && `shadow v${shadow}`,
  ];
  const what = h(".row", ACTIONS[action], forced && badge("forced", "warn"));
  return [when(time), who, what, serving.filter(Boolean).join(", ")];
}

function trialForm(view) {
  const { alias } = view;
  const others = [["", "None"], ...view.choices.filter(([number]) => number !== alias.version)];
  const [canary, shadow] = [select(others, alias.canary?.version), select(others, alias.shadow)];
  const share = percentInput(alias.canary?.share ?? 0.1);
  const state = () => ({
    version: alias.version,
    canary: canary.value ? { version: Number(canary.value), share: share.valueAsNumber / 100 } : undefined,
    shadow: Number(shadow.value) || undefined,
  });
  const command = curl(() => ["PUT", aliasPath(view), { ...state(), ...expected(view) }]);
  const fields = [field("Canary", canary), field("Its share, in %", share), field("Shadow", shadow)];
  return [form("Apply", () => move(view, state()), h(".fields", { oninput: command.update }, fields)), command];
}

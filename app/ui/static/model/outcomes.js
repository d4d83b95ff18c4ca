// Joining a file of outcomes to the prediction log.

import { runJob } from "../api.js";
import { h } from "../dom.js";
import { count, counted } from "../format.js";
import { card, field, soft } from "../parts/basics.js";
import { notes } from "../parts/faults.js";
import { fileDrop, upload } from "../parts/files.js";

export function outcomesCard({ path, version }, { id_column: idColumn }, onJoined) {
  if (!idColumn)
    return card("Outcomes", soft("They are matched by your own ids. First name their column for the log."));
  const [ids, target] = [idColumn, version.target].map((placeholder) => h("input", { placeholder }));
  const join = async (file, options) => {
    const { id: dataset } = await upload(file, options);
    const job = await runJob(`${path}/outcomes`, {
      dataset,
      id_column: ids.value || null,
      target: target.value || null,
    });
    onJoined();
    return joined(job);
  };
  const names = h(".fields", field("Its column of ids", ids), field("Its column of outcomes", target));
  return card(
    "Outcomes",
    fileDrop("Add outcomes from a file", `It needs ${idColumn} and ${version.target}. Repeating it is safe.`, join),
    h("details", h("summary", "If the file names its columns otherwise"), names),
  );
}

export function joined({ result: { matched, unmatched, added, reasons }, warnings }) {
  const summary = `Matched ${count(matched)} of ${counted(matched + unmatched, "row")}.`;
  const items = reasons.map((reason) => h("li", `${count(reason.count)} did not: ${reason.message}`));
  return [
    h(matched ? "p.note.good" : "p.note", `${summary} The log gained ${counted(added, "outcome")}.`),
    items.length > 0 && h("ul", items),
    notes(warnings),
  ];
}

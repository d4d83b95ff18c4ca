import { call, download, ended, get, Refusal } from "../api.js";
import { fill, h, url } from "../dom.js";
import { percent, when } from "../format.js";
import { evaluation } from "../model/evaluate.js";
import { joined } from "../model/outcomes.js";
import { jobWarnings } from "../model/overview.js";
import { comparison } from "../model/versions.js";
import { button } from "../parts/actions.js";
import { badge, card, heading, link, soft } from "../parts/basics.js";
import { failure, notes } from "../parts/faults.js";
import { live } from "../parts/live.js";
import { pagedTable } from "../parts/tables.js";

const TONES = { succeeded: "good", failed: "bad", running: "info" };
const saveAnswers = (job) => () =>
  download(`/v1/jobs/${job.id}/result?format=csv&spreadsheet=true`, `${job.model}.csv`);
/** What each kind is called, and how its result is shown. One that has no way makes a version. */
const KINDS = {
  train: { work: "Training" },
  update: { work: "Updating" },
  compare: { work: "Comparing", show: comparison },
  evaluate: { work: "Evaluating", show: evaluation },
  outcomes: { work: "Joining outcomes to", show: joined },
  score: {
    work: "Scoring with",
    show: (job) => [notes(job.warnings), h(".row", button("Download", saveAnswers(job)))],
  },
};
const titleOf = (job) => `${KINDS[job.kind].work} ${job.model}`;

export async function jobsPage() {
  const cellsOf = (job) => [
    link(url`#/jobs/${job.id}`, titleOf(job)),
    badge(job.status === "running" ? `running, ${Math.floor(100 * job.progress)}%` : job.status, TONES[job.status]),
    job.version ? `v${job.version}` : "–",
    when(job.created_at),
  ];
  const draw = (page) => pagedTable("/v1/jobs", page, ["Job", "Status", "Version", "Submitted"], cellsOf, "None yet.");
  return [heading("Jobs", "The work that takes a while."), card(null, await live(() => get("/v1/jobs"), draw))];
}

export async function jobPage(_me, id) {
  const path = url`/v1/jobs/${id}`;
  const [job, address] = [await get(path), location.hash];
  const [bar, words] = [h("progress", { ariaLabel: "Progress" }), h(".stack")];
  const cancel = button("Cancel", async () => void (await call("POST", `${path}/cancel`)));
  const status = card(null, bar, words, h(".row", cancel));
  const watch = (now, outage) => {
    bar.value = now.progress;
    const state = now.status === "queued" ? "Waiting for its turn." : `${percent(now.progress)} done.`;
    const trouble = outage && h("p.note", "The server is not answering. This page keeps trying.");
    fill(words, trouble || soft(`${state} It goes on if you leave this page.`), notes(now.warnings));
    return location.hash === address;
  };
  const back = () => h(".row", h("button", { onclick: () => history.back() }, "Go back"));
  const conclude = (done) => {
    if (location.hash !== address) return;
    const { show } = KINDS[done.kind];
    if (done.error) fill(status, failure(new Refusal(done.error)), back());
    else if (done.status === "cancelled") fill(status, h("p.note", "The job was cancelled."), back());
    else if (show) fill(status, show(done));
    else {
      jobWarnings.set(`${done.model}/${done.version}`, done.warnings);
      location.replace(url`#/models/${done.model}/${done.version}`);
    }
  };
  ended(job, watch).then(conclude, (error) => fill(status, failure(error)));
  return [heading(titleOf(job), `Submitted ${when(job.created_at)}`), status];
}

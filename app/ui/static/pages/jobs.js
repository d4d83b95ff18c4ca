import { call, finished, get } from "../api.js";
import { fill, h, url } from "../dom.js";
import { percent, when } from "../format.js";
import { badge, button, card, failure, heading, link, notes, pagedTable, soft } from "../parts.js";

const TONES = { succeeded: "good", failed: "bad", running: "info" };
const WORK = { train: "Training", update: "Updating", compare: "Comparing", score: "Scoring with" };

export async function jobsPage() {
  const cellsOf = (job) => [
    link(url`#/jobs/${job.id}`, `${WORK[job.kind]} ${job.model}`),
    badge(job.status, TONES[job.status]),
    job.version ? `v${job.version}` : "–",
    when(job.created_at),
  ];
  return [
    heading("Jobs", "Training, comparing and bulk scoring."),
    card(null, await pagedTable("/v1/jobs", ["Job", "Status", "Version", "Submitted"], cellsOf, "None yet.")),
  ];
}

export async function jobPage(me, id) {
  const path = url`/v1/jobs/${id}`;
  const [job, address] = [await get(path), location.hash];
  const [bar, words] = [h("progress", { ariaLabel: "Progress" }), h(".stack")];
  const status = card(
    null,
    bar,
    words,
    h(
      ".row",
      button("Cancel", async () => void (await call("POST", `${path}/cancel`))),
    ),
  );
  const watch = (now) => {
    bar.value = now.progress;
    fill(
      words,
      soft(now.status === "queued" ? "Waiting for its turn…" : `${percent(now.progress)} done`),
      notes(now.warnings),
    );
    return location.hash === address;
  };
  const show = (done) => {
    if (!done || location.hash !== address) return;
    if (["train", "update"].includes(done.kind)) location.replace(url`#/models/${done.model}/${done.version}`);
    else fill(status, notes(done.warnings), h("pre", JSON.stringify(done.result, null, 2)));
  };
  finished(job, watch).then(show, (error) => fill(status, failure(error), link(url`#/datasets`, "Back to the data")));
  return [heading(`${WORK[job.kind]} ${job.model}`, "It goes on if you leave this page."), status];
}

// Calls to the API. The key lasts as long as the tab.

import { h, reload } from "./dom.js";
import { worded } from "./remedies.js";

export const needsKey = document.documentElement.dataset.auth === "on";
export const storedKey = () => sessionStorage.getItem("key");

export function logOut() {
  sessionStorage.removeItem("key");
  reload();
}

const errorOf = (problem) => Object.assign(new Error(worded(problem)), { problem });

/** `body` is a file, or is sent as JSON. */
export async function send(method, path, body, headers = {}) {
  const key = storedKey();
  const response = await fetch(path, {
    method,
    headers: { ...(key && { Authorization: `Bearer ${key}` }), ...headers },
    body: body instanceof Blob ? body : JSON.stringify(body),
  }).catch(() => {
    throw new Error("The server cannot be reached. Check that it is running, and try again.");
  });
  if (response.ok) return response;
  if (response.status === 401 && key) logOut();
  const problem = await response.json().catch(() => ({ detail: `The server answered ${response.status}.` }));
  throw errorOf(problem);
}

export async function call(method, path, body, headers) {
  const response = await send(method, path, body, headers);
  return response.status === 204 ? null : response.json();
}

export const get = (path) => call("GET", path);

/** The job once it has succeeded. `watch` sees it meanwhile, and stops the wait by returning false. */
export async function finished(job, watch = () => true) {
  while (["queued", "running"].includes(job.status)) {
    if (!watch(job)) return null;
    job = await get(`/v1/jobs/${job.id}?wait=0.3`);
  }
  if (job.status !== "succeeded") throw errorOf(job.error ?? { detail: "The job was cancelled." });
  return job;
}

export async function save(response, name) {
  const href = URL.createObjectURL(await response.blob());
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The same call for a shell. It reads the key from the environment, so that it is safe to paste anywhere. */
export function curlOf(method, path, body) {
  const lines = [`curl -X ${method} ${quoted(location.origin + path)}`];
  if (needsKey) lines.push('-H "Authorization: Bearer $MELONSERVE_API_KEY"');
  if (body) lines.push("-H 'Content-Type: application/json'", `-d ${quoted(JSON.stringify(body))}`);
  return lines.join(" \\\n  ");
}

// Calls to the API. The key lasts as long as the tab.

import { h, pause } from "./dom.js";

const RETRY_MILLISECONDS = 1000;

export const needsKey = document.documentElement.dataset.auth === "on";
export const storedKey = () => sessionStorage.getItem("key");

/** The page is loaded anew, so that nothing of this key's work stays in it. `reason` is shown at the next log in. */
export function logOut(reason = "") {
  sessionStorage.removeItem("key");
  sessionStorage.setItem("reason", reason);
  location.reload();
}

/** With the server's problem document, or one of the same shape. */
export class Refusal extends Error {
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

/** Whether an error is a refusal that this option would settle. */
export const hasRemedy = (error, name) => error.problem?.remedies?.some(({ option }) => option === name);

/** `body` is a file, or is sent as JSON. */
export async function send(method, path, body, headers = {}) {
  const key = storedKey();
  const request = {
    method,
    headers: { ...(key && { Authorization: `Bearer ${key}` }), ...headers },
    body: body instanceof Blob ? body : JSON.stringify(body),
  };
  const response = await fetch(path, request).catch(() => null);
  if (!response) {
    const doubt = method === "GET" ? "" : " It may or may not have done this.";
    throw new Refusal({ status: 503, detail: `The server did not answer.${doubt} Check that it is running.` });
  }
  if (response.ok) return response;
  const { status } = response;
  if (status === 401 && key) logOut("The server no longer accepts your key. It may have been revoked.");
  throw new Refusal(await response.json().catch(() => ({ status, detail: `The server answered ${status}.` })));
}

export async function call(method, path, body, headers) {
  const response = await send(method, path, body, headers);
  return response.status === 204 ? null : response.json();
}

export const get = (path) => call("GET", path);

/** The items of every page of a list. */
export async function getAll(path) {
  const items = [];
  for (let cursor = ""; cursor != null;) {
    const page = await get(`${path}?limit=1000${cursor && `&cursor=${encodeURIComponent(cursor)}`}`);
    items.push(...page.items);
    cursor = page.next;
  }
  return items;
}

/** A `call` with which the same request, sent again, does nothing more. So a retry or a second click is safe. */
export function onlyOnce() {
  const keys = new Map();
  return (method, path, body) => {
    const request = JSON.stringify([path, body]);
    if (!keys.has(request)) keys.set(request, crypto.getRandomValues(new Uint32Array(4)).join("-"));
    return call(method, path, body, { "Idempotency-Key": keys.get(request) }).catch((error) => {
      // After a clear refusal, nothing was done.
      if (error.problem?.status < 500) keys.delete(request);
      throw error;
    });
  };
}

/**
 * The job once it has ended, however long the server is away meanwhile.
 * `watch` sees it and the error of the last look, if that failed. It stops the wait by returning false.
 * @param {(job: any, outage?: Refusal) => boolean} watch
 */
export async function ended(job, watch = () => true) {
  let outage;
  while (["queued", "running"].includes(job.status) && watch(job, outage)) {
    try {
      [job, outage] = [await get(`/v1/jobs/${job.id}?wait=0.3`), undefined];
    } catch (error) {
      if (error.problem?.status < 500) throw error;
      outage = error;
      await pause(RETRY_MILLISECONDS);
    }
  }
  return job;
}

/** Starts a job, and gives it once it has succeeded. */
export async function runJob(path, body) {
  const job = await ended(await call("POST", path, body));
  if (job.status !== "succeeded") throw new Refusal(job.error ?? { detail: "The job was cancelled." });
  return job;
}

export function save(blob, name) {
  const href = URL.createObjectURL(blob);
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export const download = async (path, name) => save(await (await send("GET", path)).blob(), name);

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** The same call for a shell. It reads the key from the environment, so that it is safe to paste anywhere. */
export function curlOf(method, path, body) {
  const lines = [`curl -X ${method} ${quoted(location.origin + path)}`];
  if (needsKey) lines.push(`-H "Authorization: Bearer \${MELONSERVE_API_KEY:?set it to your key}"`);
  if (body) lines.push("-H 'Content-Type: application/json'", `-d ${quoted(JSON.stringify(body))}`);
  return lines.join(" \\\n  ");
}

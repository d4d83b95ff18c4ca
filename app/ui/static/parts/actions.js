// Buttons, forms and dialogs.

import { curlOf, hasRemedy, needsKey } from "../api.js";
import { fill, h } from "../dom.js";
import { soft } from "./basics.js";
import { failure } from "./faults.js";

/** Right below the row, or the table, that the control stands in. */
function outcomeOf(control) {
  const line = control.closest(".scroll, .row.ends") ?? control.closest(".row") ?? control;
  if (!line.nextElementSibling?.matches(".outcome")) line.after(h(".outcome.stack", { ariaLive: "polite" }));
  return line.nextElementSibling;
}

/** Runs `work` once at a time, and shows what it returns, or its error, beside the control. */
async function attempt(control, work) {
  // A disabled control would lose the focus.
  if (control.ariaDisabled) return;
  control.ariaDisabled = "true";
  const outcome = fill(outcomeOf(control));
  try {
    fill(outcome, await work());
  } catch (error) {
    fill(outcome, failure(error));
  } finally {
    control.ariaDisabled = null;
  }
  outcome.firstElementChild?.scrollIntoView({ block: "nearest" });
}

/** @param {string} [style] */
export function button(text, work, style) {
  const control = h(`button.${style ?? "plain"}`, { type: "button" }, text);
  control.onclick = () => attempt(control, work);
  return control;
}

/** What it last showed goes as soon as a field changes, since it is no longer about these values. */
export function form(action, work, ...content) {
  const submit = h("button.primary", action);
  const shown = h("form.stack", content, h(".row.actions", submit));
  shown.onsubmit = (event) => {
    event.preventDefault();
    attempt(submit, work);
  };
  shown.addEventListener("input", () => fill(outcomeOf(submit)));
  // The browser cannot point at a wrong value that is folded away.
  const unfold = ({ target }) => target.closest("details")?.setAttribute("open", "");
  shown.addEventListener("invalid", unfold, true);
  return shown;
}

/** Resolves to whether the user went on. */
export function confirmed(question, detail, action) {
  const answer = (value, text, style) => h(`button.${style}`, { onclick: () => dialog.close(value) }, text);
  const answers = h(".row", answer("", "Cancel", "plain"), answer("yes", action, "primary"));
  const dialog = h("dialog.card", { ariaLabel: question }, h(".stack", h("h2", question), soft(detail), answers));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** Calls `change(false)`, and if only force would do and the user agrees, `change(true)`. Says whether it was done. */
export async function forcedIfAgreed(change, question, action) {
  try {
    await change(false);
  } catch (error) {
    if (!hasRemedy(error, "force")) throw error;
    if (!(await confirmed(question, error.problem.cause, action))) return false;
    await change(true);
  }
  return true;
}

/** `request` gives the method, the path and the body. Call `update` on the result when they change. */
export function curl(request) {
  const [text, copy] = [h("pre", { tabIndex: 0 }), h("button.small", { type: "button" })];
  copy.onclick = async () => {
    getSelection()?.selectAllChildren(text);
    // There is no clipboard over plain HTTP, except on this machine; the text is then left selected.
    await navigator.clipboard?.writeText(text.textContent ?? "");
    copy.textContent = navigator.clipboard ? "Copied" : "Selected: press Ctrl+C";
  };
  const update = () => {
    const [method, path, body] = request();
    text.textContent = curlOf(method, path, body);
    copy.textContent = "Copy";
  };
  update();
  const aboutKey = needsKey && soft("It holds no key. First run ", h("code", "export MELONSERVE_API_KEY=your-key"));
  const content = h(".stack", text, aboutKey, h(".row", copy));
  return Object.assign(h("details", h("summary", "The same with curl"), content), { update });
}

const typed = new Map();

/** Gives these controls what they held when a form of this name was last left, as after Back. */
export function remember(name, controls) {
  const values = typed.get(name) ?? new Map();
  typed.set(name, values);
  controls.forEach((control, at) => {
    if (values.has(at)) {
      control.value = values.get(at);
      control.dispatchEvent(new Event("input"));
    }
    control.addEventListener("input", () => values.set(at, control.value));
  });
}

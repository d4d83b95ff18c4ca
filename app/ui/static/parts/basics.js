// The small pieces that every page is made of.

import { h } from "../dom.js";

// A closed menu cuts off a longer choice.
const LONGEST_IN_A_MENU = 24;
const WIDE_LETTER = /[\p{Script=Han}\p{Script=Hangul}\p{Script=Hiragana}]/gu;

/** @param {string} [tone] */
export const badge = (text, tone) => h(`span.badge${tone ? `.${tone}` : ""}`, text);
export const aliasBadge = (alias, text = alias) => badge(text, alias === "production" ? "good" : "info");
export const link = (href, ...text) => h("a", { href }, text);
export const soft = (...text) => h("p.soft", text);
export const card = (title, ...content) => h("section.card.stack", title && h("h2", title), content);

/** @param {string} [hint] */
export function field(label, control, hint) {
  control.ariaLabel = label;
  const inFull = h("small.soft.in-full");
  const showChoice = () => {
    const text = control.selectedOptions?.[0]?.text ?? "";
    inFull.textContent = control.value && widthOf(text) > LONGEST_IN_A_MENU ? text : "";
  };
  control.addEventListener("input", showChoice);
  showChoice();
  return h("label.field", h("span", label), control, inFull, hint && h("small.soft.hint", hint));
}

/** A wide letter takes the room of two. */
const widthOf = (text) => text.length + (text.match(WIDE_LETTER)?.length ?? 0);

export function heading(title, subtitle, ...actions) {
  document.title = `${title} · Melonserve`;
  return h(".row.ends", h("", h("h1", { tabIndex: -1 }, title), subtitle && soft(subtitle)), h(".row", actions));
}

export function tabs(name, entries, current) {
  const tab = ([href, text]) => h("a", { href, ariaCurrent: href === current ? "page" : null }, text);
  return h("nav", { ariaLabel: name }, entries.map(tab));
}

/** Each choice is a value, or a value and its text. */
export function select(choices, chosen) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", pairs.map(option));
}

/** For a share that people type as a percentage. */
export function percentInput(share) {
  const value = Number((100 * share).toPrecision(10));
  return h("input", { type: "number", min: 0, max: 100, step: "any", required: true, value });
}

/** For a name that becomes part of an address. */
export function modelNameInput(value = "") {
  const input = h("input", { required: true, maxLength: 128, value });
  const check = () => input.setCustomValidity(isModelName(input.value) ? "" : MODEL_NAME_RULE);
  input.addEventListener("input", check);
  return input;
}

export const MODEL_NAME_RULE = "A model's name has letters, digits, _ . and -, and starts with a letter or a digit.";
export const isModelName = (text) => /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_.-]*$/u.test(text);

/** In the place of what this key may not do. */
export const needsAdmin = (what) => h("p.soft.locked", `${what} needs a key with the scope admin.`);

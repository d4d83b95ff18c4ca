// Elements are built from nodes and never from markup, so users' text stays text.

/**
 * @template {string} Selector
 * @typedef {Selector extends `${infer Tag}.${string}` ? Tagged<Tag>
 *   : Selector extends keyof HTMLElementTagNameMap ? HTMLElementTagNameMap[Selector] : HTMLDivElement} Tagged
 */

/**
 * `h("p.soft", {title: "…"}, "text", [more])`. Children that are null or false are left out.
 * @template {string} Selector
 * @param {Selector} selector
 * @returns {Tagged<Selector>}
 */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  element.classList.add(...classes);
  const properties = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(properties)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name === "list") element.setAttribute(name, value);
    else element[name] = value;
  }
  return fill(element, children);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (child != null && child !== false) element.append(child);
  return element;
}

/** A template tag that escapes each value as a part of a URL. */
export const url = (parts, ...values) => String.raw({ raw: parts }, ...values.map(encodeURIComponent));

/** A query string of the options that have a value. */
export const query = (options) => new URLSearchParams(Object.entries(options).filter(([, value]) => value));

export function go(hash) {
  if (location.hash === hash) reload();
  else location.hash = hash;
}

export const reload = () => dispatchEvent(new HashChangeEvent("hashchange"));

export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const FOCUSABLE = "a, button, input, select, summary";
const nameOf = (element) => `${element.tagName} ${element.ariaLabel ?? element.textContent}`;

/** Call it before `holder` is drawn anew. It returns what gives the focus back, and says whether that could be done. */
export function focusKeeper(holder) {
  const focused = document.activeElement;
  const name = focused && holder.contains(focused) && focused.matches(FOCUSABLE) && nameOf(focused);
  return () => {
    const twin = name && [...holder.querySelectorAll(FOCUSABLE)].find((element) => nameOf(element) === name);
    if (twin) twin.focus({ preventScroll: true });
    return Boolean(twin);
  };
}

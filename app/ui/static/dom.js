// Elements are built from nodes and never from markup, so users' text stays text.

/** `h("p.soft", {title: "…"}, "text", [more])`. Children that are null or false are left out. */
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

export function go(hash) {
  if (location.hash === hash) reload();
  else location.hash = hash;
}

export const reload = () => dispatchEvent(new HashChangeEvent("hashchange"));

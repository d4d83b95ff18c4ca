// The server's pictures, and small charts of the console's own.

import { save, send } from "../api.js";
import { fill, h } from "../dom.js";
import { card } from "./basics.js";
import { failure } from "./faults.js";

// Its text is then 10 px. Rather than get smaller, it scrolls.
const LEAST_SCALE = 10 / 12;

/**
 * An SVG of the API, in the page so that its tooltips work. The page's policy lets it run nothing.
 * `draw` fetches it with these options, and gives it unless it failed or a later one was asked for.
 */
export function picture(path, description) {
  const holder = h(".plot", { tabIndex: 0, role: "group", ariaLabel: description });
  let [latest, file] = [0, new Blob()];
  const draw = async (options) => {
    const turn = ++latest;
    try {
      const fetched = await (await send("GET", `${path}?${new URLSearchParams(options)}`)).blob();
      const drawing = new DOMParser().parseFromString(await fetched.text(), "image/svg+xml").documentElement;
      if (turn !== latest) return null;
      file = fetched;
      drawing.style.minWidth = `${LEAST_SCALE * Number(drawing.getAttribute("width"))}px`;
      // As a tooltip, the title would cover the whole picture.
      drawing.querySelector(":scope > title")?.remove();
      drawing.ariaLabel = description;
      [open.hidden, keep.hidden] = [false, false];
      fill(holder, drawing);
      return drawing;
    } catch (error) {
      if (turn !== latest) return null;
      [open.hidden, keep.hidden] = [true, true];
      fill(holder, failure(error));
      return null;
    }
  };
  const action = (text, onclick) => h("button.small", { onclick, ariaLabel: `${text}: ${description}` }, text);
  const open = action("Open", () => window.open(URL.createObjectURL(file)));
  const keep = action("Save", () => save(file, `${description}.svg`));
  return { holder, draw, actions: [open, keep] };
}

/** A picture in a card. Each of the `fields` is a query option, unless `optionsOf` makes others of their values. */
export function plot(path, description, fields = {}, optionsOf = Object.entries) {
  const { holder, draw, actions } = picture(path, description);
  const redraw = () => {
    const given = Object.entries(fields).map(([name, label]) => [name, label.control.value]);
    draw(optionsOf(Object.fromEntries(given.filter(([, value]) => value))));
  };
  redraw();
  const controls = Object.values(fields);
  return card(null, holder, controls.length > 0 && h(".fields", { onchange: redraw }, controls), h(".row", actions));
}

/** Rows of a name, a value from -1 to 1, and its text. With `centred`, 0 is in the middle. */
export function bars(rows, centred = false) {
  const [zero, scale] = centred ? [50, 50] : [0, 100];
  const bar = (value) => {
    const style = { left: `${zero + Math.min(value, 0) * scale}%`, width: `${Math.abs(value) * scale}%` };
    return h(value < 0 ? "i.against" : "i", { style });
  };
  const cellsOf = ([name, value, text]) => [h("span", name), h(".track", bar(value)), h("span", text)];
  return h(".bars", rows.map(cellsOf));
}

/** Small upright bars, from pairs of a size and a tooltip. */
export function spark(entries, paired = false) {
  const most = Math.max(...entries.map(([size]) => size));
  const bar = ([size, title]) => h("i", { title, style: { height: `${(100 * size) / most}%` } });
  return h(paired ? ".spark.paired" : ".spark", entries.map(bar));
}

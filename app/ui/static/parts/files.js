// Files that people drop. Each is kept with reading options of its own, so that a refusal can be settled in place.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { controlFor, READING } from "../options.js";
import { form } from "./actions.js";
import { field } from "./basics.js";
import { failure } from "./faults.js";

const [PREVIEW_BYTES, PREVIEW_LINES, PREVIEW_WIDTH] = [16_384, 8, 300];

export function dropZone(title, hint, take) {
  const input = h("input", { type: "file", multiple: true, ariaLabel: title });
  const zone = h("label.drop", input, h("strong", title), h("span.soft", hint));
  const takeAll = (files) => {
    for (const file of files ?? []) take(file);
    input.value = "";
  };
  input.onchange = () => takeAll(input.files);
  for (const type of ["dragover", "dragleave", "drop"])
    zone.addEventListener(type, (event) => {
      event.preventDefault();
      zone.classList.toggle("over", type === "dragover");
      if (event instanceof DragEvent && type === "drop") takeAll(event.dataTransfer?.files);
    });
  return zone;
}

/** A drop zone, and below it what `use` makes of each file. */
export function fileDrop(title, hint, use) {
  const panels = h(".stack.outcome");
  return [dropZone(title, hint, (file) => panels.prepend(filePanel(file, use))), panels];
}

export function upload(file, options) {
  const query = new URLSearchParams([["name", file.name.slice(0, 200)], ...options]);
  return call("POST", `/v1/datasets?${query}`, file);
}

/**
 * `use` gets the file, its options, and a function that starts again with others. It returns what to show.
 * @param {File} file
 */
export function filePanel(file, use, firstOptions = new URLSearchParams()) {
  const body = h(".stack", { ariaLive: "polite" });
  const dismiss = h("button.small", { onclick: () => panel.remove(), ariaLabel: `Dismiss ${file.name}` }, "Dismiss");
  const panel = h(".file.stack", h(".row.ends", h("strong", file.name), dismiss), body);
  const read = async (options) => {
    fill(body, h("progress", { ariaLabel: `Reading ${file.name}` }));
    try {
      fill(body, await use(file, options, read));
    } catch (error) {
      const help = h(".stack", await preview(file), readingForm("Try again", options, read));
      fill(body, failure(error, rereading(options, read)), help);
    }
  };
  read(firstOptions);
  return panel;
}

/** @returns {import("./faults.js").Applier} */
export function rereading(options, read) {
  return ({ option, value }) => {
    if (!(option in READING) || value == null) return undefined;
    const changed = new URLSearchParams(options);
    changed[READING[option].list ? "append" : "set"](option, value);
    return () => read(changed);
  };
}

export function readingForm(action, options, read) {
  const controls = Object.entries(READING).map(([name, option]) => {
    const control = controlFor(option);
    control.value = options.getAll(name).join("; ");
    return { name, control, option };
  });
  const submit = async () => {
    const chosen = new URLSearchParams();
    for (const { name, control, option } of controls) {
      const values = option.list ? control.value.split(";").map((part) => part.trim()) : [control.value];
      for (const value of values.filter(Boolean)) chosen.append(name, value);
    }
    read(chosen);
  };
  const fields = controls.map(({ control, option }) => field(option.label, control));
  return h("details", h("summary", "Reading options"), form(action, submit, h(".fields", fields)));
}

/** Its first lines, if it is text. */
async function preview(file) {
  const text = await file
    .slice(0, PREVIEW_BYTES)
    .text()
    .catch(() => "");
  if (!text || text.includes("\0")) return null;
  const lines = text.split(/\r\n?|\n/).slice(0, PREVIEW_LINES);
  const numbered = lines.map((line, at) => `${at + 1}  ${line.slice(0, PREVIEW_WIDTH)}`);
  return h("pre.preview", { tabIndex: 0, role: "region", ariaLabel: "The first lines" }, numbered.join("\n"));
}

// The pieces that pages are made of.

import { curlOf, get, send } from "./api.js";
import { fill, h } from "./dom.js";
import { worded } from "./remedies.js";

export const badge = (text, tone) => h(tone ? `span.badge.${tone}` : "span.badge", text);
export const link = (href, ...text) => h("a", { href }, text);
export const soft = (...text) => h("p.soft", text);
export const failure = (error) => h("p.note.bad", { role: "alert" }, error.message);
export const notes = (warnings) => warnings.map((warning) => h("p.note", worded(warning)));
export const field = (label, control) =>
  h("label.field", h("span", { title: label }, label), Object.assign(control, { ariaLabel: label }));

export function heading(title, subtitle, ...actions) {
  document.title = `${title} · Melonserve`;
  return h(".row.ends", h("", h("h1", title), subtitle && soft(subtitle)), h(".row", actions));
}

export const card = (title, ...content) => h("section.card.stack", title && h("h2", title), content);

export const tabs = (entries, current) =>
  h(
    "nav",
    entries.map(([href, text]) => h("a", { href, ariaCurrent: href === current ? "page" : null }, text)),
  );

/** Each choice is a value, or a value and its text. */
export function select(choices, chosen) {
  const pairs = choices.map((choice) => (Array.isArray(choice) ? choice : [choice, choice]));
  return h(
    "select",
    pairs.map(([value, text]) => h("option", { value, selected: value === chosen }, text)),
  );
}

const tableRow = (cells) =>
  h(
    "tr",
    cells.map((cell) => h("td", typeof cell === "string" ? { title: cell } : {}, cell)),
  );

export const table = (headings, rows) =>
  h(
    ".scroll",
    h(
      "table",
      h(
        "thead",
        h(
          "tr",
          headings.map((text) => h("th", text)),
        ),
      ),
      h("tbody", rows.map(tableRow)),
    ),
  );

/** A list of the API as a table, a page at a time. */
export async function pagedTable(path, headings, cellsOf, whenEmpty) {
  let page = await get(path);
  if (!page.items.length) return soft(whenEmpty);
  const shown = table(headings, page.items.map(cellsOf));
  const more = button("Show more", async () => {
    page = await get(`${path}?cursor=${encodeURIComponent(page.next)}`);
    shown.querySelector("tbody").append(...page.items.map(cellsOf).map(tableRow));
    more.hidden = !page.next;
  });
  more.hidden = !page.next;
  return [shown, more];
}

/** Runs `work` with its control disabled, and shows what it returns, or its error, at the end of the card. */
export async function attempt(control, work) {
  const home = control.closest(".card") ?? document.querySelector("main");
  const outcome =
    home.querySelector(":scope > .outcome") ?? home.appendChild(h(".outcome.stack", { ariaLive: "polite" }));
  control.disabled = true;
  fill(outcome);
  try {
    fill(outcome, await work());
  } catch (error) {
    fill(outcome, failure(error));
    outcome.scrollIntoView({ block: "nearest" });
  } finally {
    control.disabled = false;
  }
}

export function button(text, work, style) {
  const control = h(
    style ? `button.${style}` : "button",
    { type: "button", onclick: () => attempt(control, work) },
    text,
  );
  return control;
}

export function form(action, work, ...content) {
  const submit = h("button.primary", action);
  const onsubmit = (event) => {
    event.preventDefault();
    attempt(submit, work);
  };
  return h("form.stack", { onsubmit }, content, h(".row", submit));
}

/** Resolves to whether the user went on. */
export function confirmed(question, detail, action) {
  const answer = (value, text, style) => h(`button${style}`, { onclick: () => dialog.close(value) }, text);
  const dialog = h(
    "dialog.card",
    h(
      ".stack",
      h("h2", question),
      soft(detail),
      h(".row", answer("", "Cancel", ""), answer("yes", action, ".primary")),
    ),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}

/** Calls `change(false)`, and if only force would do and the user agrees, `change(true)`. Resolves to whether it was done. */
export async function forcedIfAgreed(change, question, action) {
  try {
    await change(false);
  } catch (error) {
    if (!error.problem?.remedies?.some(({ option }) => option === "force")) throw error;
    if (!(await confirmed(question, error.problem.cause, action))) return false;
    await change(true);
  }
  return true;
}

export function dropZone(title, hint, work) {
  const take = (file) =>
    file &&
    !input.disabled &&
    attempt(input, async () => {
      words.textContent = `Reading ${file.name}…`;
      try {
        return await work(file);
      } finally {
        words.textContent = title;
        input.value = "";
      }
    });
  const input = h("input", { type: "file", ariaLabel: title, onchange: () => take(input.files[0]) });
  const words = h("strong", title);
  const zone = h("label.drop", input, words, h("span.soft", hint));
  zone.ondragover =
    zone.ondragleave =
    zone.ondrop =
      (event) => {
        event.preventDefault();
        zone.classList.toggle("over", event.type === "dragover");
        if (event.type === "drop") take(event.dataTransfer.files[0]);
      };
  return zone;
}

/** `request` gives the method, the path and the body. Call `update` on the result when they change. */
export function curl(request, open = false) {
  const text = h("pre");
  const copy = h("button.small", { type: "button" }, "Copy");
  copy.onclick = async () => {
    getSelection().selectAllChildren(text);
    // There is no clipboard over plain HTTP, except on this machine; the text is then left selected.
    await navigator.clipboard?.writeText(text.textContent);
    copy.textContent = navigator.clipboard ? "Copied" : "Selected: press Ctrl+C";
  };
  const block = h("details", { open }, h("summary", "The same with curl"), h(".stack", text, h(".row", copy)));
  block.update = () => {
    text.textContent = curlOf(...request());
    copy.textContent = "Copy";
  };
  block.update();
  return block;
}

/** An SVG of the API, in an `img`, where it can run nothing. Each control is a query option. */
export function plot(path, description, controls = {}, { wide = false, query = Object.entries } = {}) {
  const holder = h(wide ? ".plot.wide" : ".plot");
  let latest = 0;
  const draw = async () => {
    const turn = ++latest;
    const given = Object.entries(controls).map(([name, label]) => [name, label.control.value]);
    const options = query(Object.fromEntries(given.filter(([, value]) => value)));
    const shown = await send("GET", `${path}?${new URLSearchParams(options)}`).then(
      async (response) => {
        const src = URL.createObjectURL(await response.blob());
        const onload = () => {
          URL.revokeObjectURL(src);
          holder.scrollLeft = (holder.scrollWidth - holder.clientWidth) / 2;
        };
        return h("img", { src, alt: description, onload });
      },
      failure,
    );
    if (turn === latest) fill(holder, shown);
  };
  draw();
  return card(
    null,
    holder,
    Object.keys(controls).length > 0 && h(".fields", { onchange: draw }, Object.values(controls)),
  );
}

/** Rows of a name, a value from -1 to 1, and its text. With `centred`, 0 is in the middle. */
export function bars(rows, centred = false) {
  const [zero, scale] = centred ? [50, 50] : [0, 100];
  const bar = (value) =>
    h(value < 0 ? "i.against" : "i", {
      style: { left: `${zero + Math.min(value, 0) * scale}%`, width: `${Math.abs(value) * scale}%` },
    });
  return h(
    ".bars",
    rows.map(([name, value, text]) => [h("span", { title: name }, name), h(".track", bar(value)), h("span", text)]),
  );
}

/** Small upright bars, from pairs of a size and a tooltip. */
export function spark(entries, paired = false) {
  const most = Math.max(...entries.map(([size]) => size));
  return h(
    paired ? ".spark.paired" : ".spark",
    entries.map(([size, title]) => h("i", { title, style: { height: `${(100 * size) / most}%` } })),
  );
}

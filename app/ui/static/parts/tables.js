// Tables: plain, searchable, and of the API's lists.

import { get } from "../api.js";
import { fill, h } from "../dom.js";
import { count, counted } from "../format.js";
import { button } from "./actions.js";
import { field, soft } from "./basics.js";

const ROWS_AT_ONCE = 100;
// A shorter text stays on one line.
const LONGEST_UNWRAPPED = 28;

function cell(tag, content) {
  const text = typeof content === "string" ? content : (content?.textContent ?? "");
  const isLong = text.length > LONGEST_UNWRAPPED || /\P{ASCII}{14}/u.test(text);
  return h(isLong ? `${tag}.long` : tag, content);
}

function row(cells, tag = "td") {
  const shown = cells.map((content) => cell(tag, content));
  return h("tr", shown);
}

/** Names are never cut: a long one wraps. */
export function table(headings, rows) {
  const body = rows.map((cells) => row(cells));
  return h(".scroll", { tabIndex: 0 }, h("table", h("thead", row(headings, "th")), h("tbody", body)));
}

/**
 * Any number of items, of which some are drawn at a time. It has a search once there are more than that.
 * Give the result other items with `show`.
 */
export function longTable(headings, items, cellsOf, nameOf, noun) {
  const [search, holder] = [h("input", { type: "search" }), h(".stack")];
  let most = ROWS_AT_ONCE;
  const draw = () => {
    const wanted = search.value.trim().toLowerCase();
    const found = items.filter((item) => nameOf(item).toLowerCase().includes(wanted));
    const showMore = async () => {
      most += 5 * ROWS_AT_ONCE;
      draw();
    };
    const rest = [soft(`The first ${count(most)} of ${counted(found.length, noun)}.`), button("Show more", showMore)];
    fill(holder, table(headings, found.slice(0, most).map(cellsOf)), found.length > most && h(".row", rest));
  };
  search.oninput = draw;
  draw();
  const searching = field(`Find a ${noun}`, search);
  const show = (others) => {
    items = others;
    draw();
  };
  const shown = items.length > ROWS_AT_ONCE ? h(".stack.many", h(".fields", searching), holder) : holder;
  return Object.assign(shown, { show });
}

/** A list of the API, from its first page on. */
export function pagedTable(path, page, headings, cellsOf, whenEmpty) {
  if (!page.items.length) return soft(whenEmpty);
  const shown = table(headings, page.items.map(cellsOf));
  const more = button("Show more", async () => {
    page = await get(`${path}?cursor=${encodeURIComponent(page.next)}`);
    shown.querySelector("tbody")?.append(...page.items.map((item) => row(cellsOf(item))));
    more.hidden = !page.next;
  });
  more.hidden = !page.next;
  return [shown, h(".row", more)];
}

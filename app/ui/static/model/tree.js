// A tree to move around in. A click on a node shows how its split was chosen, as chapter 4 of the book works it out.

import { get } from "../api.js";
import { fill, h, query } from "../dom.js";
import { metricName, number, numbersLike, percent } from "../format.js";
import { badge, card, field, soft } from "../parts/basics.js";
import { failure } from "../parts/faults.js";
import { picture } from "../parts/plots.js";
import { table } from "../parts/tables.js";

const ZOOM_STEP = 1.25;
const FIRST_LEVELS = 3;
const [LEAST_ZOOM, MOST_ZOOM] = [0.05, 3];
// Beside the chosen split's figure, less than this is rounding.
const NEGLIGIBLE = 1e-12;
const MEASURES = {
  gain: "Gain",
  intrinsic_value: "Intrinsic value",
  gain_ratio: "Gain ratio",
  gini_index: "Gini index",
};
const DECISIONS = { split: "Split", stop: "Do not split", prune: "Prune", keep: "Keep" };
const MEASURED_ON = {
  validation: "on the validation set",
  held_out: "on held-out rows",
  estimate: "as estimated from the training rows",
  cross_validation: "by cross-validation",
};

const small = (text, onclick, ariaLabel = text) => h("button.small", { onclick, ariaLabel }, text);

/** Where a model is not `readable`, it has many trees. */
export function treeCards(path, version, readable) {
  const viewer = treeViewer(path, version, readable);
  return [viewer, version.pruning && pruningCard(version.pruning, viewer.mark)];
}

function treeViewer(path, { size }, readable) {
  const { holder, draw, actions } = picture(`${path}/plots/tree.svg`, "The tree");
  const whole = (min, placeholder) => h("input", { type: "number", min, max: 1e9, placeholder });
  const [depth, index] = [whole(1, "What fits"), whole(0, "0")];
  // Of a large tree with two-way splits, so many levels fit the screen.
  if (size.leaves > 2 ** (FIRST_LEVELS + 1) && (!readable || size.nodes === 2 * size.leaves - 1))
    depth.valueAsNumber = FIRST_LEVELS;
  const hint = () => soft("Choose a node to see how its split was chosen, or to open its branch.");
  const [working, trees] = [h(".stack", { ariaLive: "polite" }, hint()), new Map()];
  let [root, zoom] = [0, 1];

  const cardOf = (id) => holder.querySelector(`#node${id}`);
  const naturalWidth = () => Number(holder.querySelector("svg")?.getAttribute("width"));
  const setZoom = (wanted) => {
    zoom = Math.min(Math.max(wanted, LEAST_ZOOM), MOST_ZOOM);
    holder.querySelector("svg")?.style.setProperty("width", `${zoom * naturalWidth()}px`);
    centre(holder, holder.querySelector(".chosen") ?? cardOf(root));
  };
  const fit = () => {
    const height = Number(holder.querySelector("svg")?.getAttribute("height"));
    const room = Number.parseFloat(getComputedStyle(holder).maxHeight);
    setZoom(Math.min(holder.clientWidth / naturalWidth(), room / height, 1));
  };
  const mark = (id) => {
    holder.querySelector(".chosen")?.classList.remove("chosen");
    cardOf(id)?.classList.add("chosen");
  };
  const open = async (id) => {
    root = id;
    top.hidden = root === 0;
    const drawing = await draw(query({ depth: depth.value, index: index.value, root }));
    if (!drawing) return;
    drawing.style.minWidth = "0";
    makeChoosable(drawing, choose);
    setZoom(zoom);
  };
  const choose = async (id) => {
    mark(id);
    try {
      const { value } = index;
      if (!trees.has(value)) trees.set(value, (await get(`${path}/tree?${query({ index: value })}`)).nodes);
      const nodes = trees.get(value);
      const goTo = (place) => () => open(place).then(() => choose(place));
      const { children, parent } = nodes[id];
      const moves = [
        children.length > 0 && id !== root && small("Open this branch", goTo(id)),
        parent != null && id === root && small("One level up", goTo(parent)),
      ];
      fill(working, nodeWorking(nodes, nodes[id]), h(".row", moves));
    } catch (error) {
      fill(working, failure(error));
    }
    working.scrollIntoView({ block: "nearest" });
  };

  const top = small("Back to the root", () => open(0));
  depth.onchange = () => open(root);
  index.onchange = () => {
    fill(working, hint());
    open(0);
  };
  holder.classList.add("tree");
  new ResizeObserver(() => centre(holder, holder.querySelector(".chosen") ?? cardOf(root))).observe(holder);
  open(0);
  const zooming = [
    small("−", () => setZoom(zoom / ZOOM_STEP), "Zoom out"),
    small("+", () => setZoom(zoom * ZOOM_STEP), "Zoom in"),
    small("Fit", fit),
  ];
  const fields = h(".fields", field("Levels shown", depth), !readable && field("Which tree", index));
  return Object.assign(card(null, h(".row", zooming, top, actions), holder, working, fields), { mark });
}

/** Scrolls only the picture, and not the page. */
function centre(holder, element) {
  if (!element) return;
  const [frame, box] = [holder.getBoundingClientRect(), element.getBoundingClientRect()];
  holder.scrollBy(
    box.x + box.width / 2 - frame.x - frame.width / 2,
    box.y + box.height / 2 - frame.y - frame.height / 2,
  );
}

function makeChoosable(drawing, choose) {
  drawing.setAttribute("role", "group");
  for (const node of drawing.querySelectorAll(".node")) {
    const id = Number(node.id.replace("node", ""));
    Object.assign(node, { tabIndex: 0, role: "button", onclick: () => choose(id) });
    node.onkeydown = (event) => {
      if (!["Enter", " "].includes(event.key)) return;
      event.preventDefault();
      choose(id);
    };
  }
}

function nodeWorking(nodes, node) {
  const way = [];
  for (let step = node; step.parent != null; step = nodes[step.parent]) way.unshift(step.condition);
  const impurity = Object.entries({ entropy: "entropy", gini: "Gini", variance: "variance" })
    .filter(([key]) => key in node)
    .map(([key, name]) => `${name} ${number(node[key])}`);
  const without = node.children.length ? "No other candidates were kept." : "It is a leaf.";
  return [
    h("h3", `#${node.id}: ${way.join(" › ") || "All rows"}`),
    soft(`Weight ${number(node.weight)}, ${impurity.join(", ")}.`),
    node.candidates ? candidatesTable(node.candidates) : soft(without),
  ];
}

/** The first was chosen. */
function candidatesTable(candidates) {
  const keys = Object.keys(MEASURES).filter((key) => candidates[0][key] != null);
  const cellsOf = (one, at) => [
    h(".row", one.feature, at === 0 && badge("chosen", "good")),
    one.threshold == null ? "" : String(Number(one.threshold.toPrecision(10))),
    ...keys.map((key) => number(one[key] < NEGLIGIBLE * candidates[0][key] ? 0 : one[key])),
  ];
  return table(["Feature", "At", ...keys.map((key) => MEASURES[key])], candidates.map(cellsOf));
}

function pruningCard(pruning, mark) {
  const { method, metric, decisions, path, alpha, nodes_before: before, nodes_after: after } = pruning;
  const measure = `${metricName(metric)} ${path ? "on the training rows" : MEASURED_ON[pruning.measured_on]}`;
  const rule = path && " A split stays if it gains more there than a penalty, which cross-validation chose.";
  const score = numbersLike(path?.map((one) => one.score) ?? []);
  const cellsOf = (one) => [
    h(".row", number(one.alpha), one.alpha === alpha && badge("chosen", "good")),
    one.leaves,
    score(one.score),
  ];
  const penalties = path && table(["Penalty for a leaf", "Leaves", metricName(metric)], path.map(cellsOf));
  return card(
    `Pruning (${method.replaceAll("_", " ")})`,
    soft(`It went from ${before} nodes to ${after}. The measure is: ${measure}.`, rule),
    decisions.length > 0 && stepper(decisions, metric, mark),
    penalties && h("details", h("summary", "Each size that was tried"), penalties),
  );
}

function stepper(decisions, metric, mark) {
  const words = h("p", { ariaLive: "polite" });
  let step = 0;
  const describe = () => {
    const { node, depth, feature, decision, before, after } = decisions[step];
    const place = node == null ? `a node at depth ${depth} that was later pruned away` : `node #${node}`;
    const change = ["split", "stop"].includes(decision) ? "Splitting" : "Pruning the split";
    const written = metric === "accuracy" ? percent : numbersLike([before, after]);
    const effect = `takes the measure from ${written(before)} to ${written(after)}`;
    const verdict = h("strong", `${DECISIONS[decision]}.`);
    fill(words, `Step ${step + 1} of ${decisions.length}, ${place}. ${change} on ${feature} ${effect}: `, verdict);
  };
  const moveBy = (steps) => () => {
    step = Math.min(Math.max(step + steps, 0), decisions.length - 1);
    describe();
    mark(decisions[step].node);
  };
  describe();
  return [words, h(".row", small("Previous step", moveBy(-1)), small("Next step", moveBy(1)))];
}

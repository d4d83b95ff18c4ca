// The form that trains a model. The algorithms and their settings are the server's.

import { onlyOnce } from "../api.js";
import { fill, go, h, url } from "../dom.js";
import { stemOf } from "../format.js";
import { controlFor, TRAINING, TYING } from "../options.js";
import { curl, form, remember } from "../parts/actions.js";
import { card, field, modelNameInput, select, soft } from "../parts/basics.js";
import { columnSetting, given, jsonOrWord, setting, settingsOf } from "./settings.js";

const AUTO = {
  name: "auto",
  description: "Try them all, and keep a readable one unless another is clearly better.",
  params: { properties: {} },
};

/** `used` are the names of the ticked columns. Call `update` on the result when they change. */
export function trainCard(me, dataset, used, algorithms, models) {
  const names = dataset.columns.map(({ name }) => name);
  const offered = [AUTO, ...algorithms];
  const model = modelNameInput(me.models?.[0] ?? freeName(dataset, models));
  const target = select(names, names.at(-1));
  const algorithm = select(offered.map(({ name }) => name));
  const tying = Object.entries(TYING).map(([name, option]) => columnSetting(name, option, names));
  const common = Object.entries(TRAINING).map(([name, option]) =>
    setting(name, option, controlFor(option), name === "positive_class" ? String : jsonOrWord),
  );
  const own = Object.fromEntries(offered.map(({ name, params }) => [name, settingsOf(params)]));
  const targetField = field("Column to predict", target);
  const algorithmField = field("Algorithm", algorithm);
  const nameField = field("Model name", model);
  const settings = [...tying, ...common, ...Object.values(own).flat()];
  remember(`train ${dataset.id}`, [model, target, algorithm, ...settings.map(({ control }) => control)]);

  const request = () => {
    const evaluation = given(tying);
    const body = {
      dataset: dataset.id,
      target: target.value,
      algorithm: algorithm.value,
      ...choiceOfColumns(dataset, used, target.value),
      evaluation: Object.keys(evaluation).length ? evaluation : undefined,
      ...given(common),
      params: given(own[algorithm.value]),
    };
    return /** @type {const} */ (["POST", url`/v1/models/${model.value}/train`, body]);
  };
  const [aboutAlgorithm, aboutName, more, command] = [soft(), soft(), h(".fields"), curl(request)];
  const showAlgorithm = () => {
    const { name, description, tasks } = offered[algorithm.selectedIndex];
    const shown = [...common, ...own[name]].map((one) => one.shown);
    fill(aboutAlgorithm, description, tasks?.length === 1 && ` For ${tasks[0]} only.`);
    fill(more, shown);
  };
  const showName = () => {
    const existing = models.find(({ name }) => name === model.value);
    fill(
      aboutName,
      existing ? `This adds a version to the existing model ${existing.name}.` : "This makes a new model.",
    );
  };
  algorithm.oninput = showAlgorithm;
  model.oninput = showName;
  showAlgorithm();
  showName();

  const submit = onlyOnce();
  const train = async () => {
    if (![...used].some((name) => name !== target.value))
      throw new Error("There is nothing to learn from. Under “Columns”, tick at least one besides the one to predict.");
    go(url`#/jobs/${(await submit(...request())).id}`);
  };
  const splitting = tying.map((one) => one.shown);
  const content = form(
    "Train",
    train,
    targetField,
    h("", algorithmField, aboutAlgorithm),
    h("", nameField, aboutName),
    h(".fields", splitting),
    h("details", h("summary", "More options"), more),
  );
  content.oninput = command.update;
  return Object.assign(card("Train a model", content, command), { update: command.update });
}

function choiceOfColumns({ columns }, used, target) {
  const others = columns.filter(({ name }) => name !== target);
  const namesOf = (some) => some.map(({ name }) => name);
  // Naming the features would also insist on a column that turns out to name entities, so only a ticked id does it.
  if (others.some(({ name, identifier }) => identifier && used.has(name)))
    return { features: namesOf(others.filter(({ name }) => used.has(name))) };
  const unticked = others.filter(({ name, identifier }) => !identifier && !used.has(name));
  return unticked.length ? { ignore: namesOf(unticked) } : {};
}

/** After the file, but never that of a model that there is: its callers may expect something else. */
function freeName(dataset, models) {
  const plain = stemOf(dataset.name ?? "").replace(/[^\p{L}\p{N}_.-]+/gu, "-");
  const stem = plain.replace(/^[.-]+/, "").slice(0, 100) || "model";
  const taken = new Set(models.map(({ name }) => name));
  let name = stem;
  for (let number = 2; taken.has(name); number++) name = `${stem}-${number}`;
  return name;
}

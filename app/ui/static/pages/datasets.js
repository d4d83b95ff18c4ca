import { get, getAll } from "../api.js";
import { go, h, url } from "../dom.js";
import { count, counted, when } from "../format.js";
import { card, heading, link } from "../parts/basics.js";
import { dropZone, filePanel, upload } from "../parts/files.js";
import { pagedTable } from "../parts/tables.js";

const FORMATS = "CSV, Excel, ods, Parquet, Arrow, JSON, ARFF, Stata, SPSS or SAS";

/** Files that are on their way or were refused. They stay in sight on every page until they are dismissed. */
export const uploads = h(".stack.outcome");
/** By a data set's id, its file and that file's options, for reading it in another way. */
export const sources = new Map();

export const datasetName = ({ id, name }) => name ?? id;

export async function datasetsPage() {
  const cellsOf = (dataset) => [
    link(url`#/datasets/${dataset.id}`, h("strong", datasetName(dataset))),
    count(dataset.rows),
    count(dataset.columns.length),
    when(dataset.created_at),
    dataset.created_by,
  ];
  const [headings, page] = [["Name", "Rows", "Columns", "Uploaded", "By"], await get("/v1/datasets")];
  return [
    heading("Data", "Drop in a table as it is. Nothing needs encoding or filling in."),
    card(null, dropZone("Drop a file here, or choose one", FORMATS, startUpload), uploads),
    card("Data sets", pagedTable("/v1/datasets", page, headings, cellsOf, "None yet.")),
  ];
}

/** @param {URLSearchParams} [firstOptions] */
export function startUpload(file, firstOptions) {
  const store = async (_, options) => {
    const startedAt = location.hash;
    const { id, rows } = await upload(file, options);
    sources.set(id, { file, options });
    const opening = link(url`#/datasets/${id}`, `Open its ${counted(rows, "row")}`);
    opening.onclick = () => panel.remove();
    // Whoever has moved on, or waits for other files too, is not taken anywhere.
    const isWaiting = location.hash === startedAt && startedAt.startsWith("#/datasets") && panel.isConnected;
    if (isWaiting && uploads.querySelectorAll("progress, .note.good").length === 1) {
      panel.remove();
      go(opening.hash);
    }
    return h("p.note.good", "It has been read. ", opening);
  };
  const panel = filePanel(file, store, firstOptions);
  uploads.prepend(panel);
  panel.scrollIntoView({ block: "nearest" });
}

/** For a menu. Those that have all these columns, with what the version has learned from last and marked. */
export async function datasetChoices(columns, seen = []) {
  const loosely = (name) => name.toLowerCase().replace(/\s/g, "");
  const fits = (dataset) => {
    const own = new Set(dataset.columns.map(({ name }) => loosely(name)));
    return columns.every((name) => own.has(loosely(name)));
  };
  const choiceOf = (dataset) => {
    const isSeen = seen.includes(dataset.id);
    const text = `${datasetName(dataset)} (${counted(dataset.rows, "row")}${isSeen ? ", used in training" : ""})`;
    return { dataset, isSeen, choice: [dataset.id, text] };
  };
  const fitting = (await getAll("/v1/datasets")).filter(fits).map(choiceOf);
  return fitting.sort((a, b) => Number(a.isSeen) - Number(b.isSeen));
}

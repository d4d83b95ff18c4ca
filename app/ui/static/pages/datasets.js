import { call } from "../api.js";
import { go, h, url } from "../dom.js";
import { number, when } from "../format.js";
import { card, dropZone, field, heading, link, pagedTable, select } from "../parts.js";

const DETECT = ["", "Detect"];
const LISTS = ["categorical", "numeric", "missing"];

export async function datasetsPage() {
  const cellsOf = (dataset) => [
    link(url`#/datasets/${dataset.id}`, h("strong", dataset.name ?? dataset.id)),
    number(dataset.rows),
    number(dataset.columns.length),
    when(dataset.created_at),
    dataset.created_by,
  ];
  return [
    heading("Data", "Drop in a table as it is. Nothing needs encoding or filling in."),
    uploadCard(),
    card(
      "Data sets",
      await pagedTable("/v1/datasets", ["Name", "Rows", "Columns", "Uploaded", "By"], cellsOf, "None yet."),
    ),
  ];
}

/** The options bear the names that the server's messages give as remedies. */
function uploadCard() {
  const text = (placeholder) => h("input", { placeholder });
  const options = {
    sheet: text("The largest"),
    header: select([DETECT, "true", "false"]),
    encoding: text("Detect"),
    delimiter: text("Detect"),
    decimal: select([DETECT, [".", "Point"], [",", "Comma"]]),
    date_order: select([DETECT, "dmy", "mdy", "ymd"]),
    totals: select([DETECT, "keep", "drop"]),
    categorical: text("column; column"),
    numeric: text("column; column"),
    missing: text("marker; column:marker"),
  };
  const settings = h(
    "details",
    h("summary", "Reading options"),
    h(
      ".fields",
      Object.entries(options).map((entry) => field(...entry)),
    ),
  );
  const upload = async (file) => {
    const query = new URLSearchParams({ name: file.name.slice(0, 200) });
    for (const [name, { value }] of Object.entries(options)) {
      const values = LISTS.includes(name) ? value.split(";").map((part) => part.trim()) : [value];
      for (const one of values.filter(Boolean)) query.append(name, one);
    }
    try {
      go(url`#/datasets/${(await call("POST", `/v1/datasets?${query}`, file)).id}`);
    } catch (error) {
      settings.open = true;
      throw error;
    }
  };
  return card(
    null,
    dropZone("Drop a file here, or choose one", "CSV, Excel, Parquet, Arrow, JSON or ARFF", upload),
    settings,
  );
}

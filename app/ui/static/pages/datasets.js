import { call } from "../api.js";
import { go, h, url } from "../dom.js";
import { number, when } from "../format.js";
import { controlFor, READING } from "../options.js";
import { card, dropZone, field, heading, link, pagedTable } from "../parts.js";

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

function uploadCard() {
  const controls = Object.entries(READING).map(([name, option]) => [name, controlFor(option)]);
  const fields = controls.map(([name, control]) => field(READING[name].label, control));
  const settings = h("details", h("summary", "Reading options"), h(".fields", fields));
  const upload = async (file) => {
    const query = new URLSearchParams({ name: file.name.slice(0, 200) });
    for (const [name, { value }] of controls) {
      const values = READING[name].list ? value.split(";").map((part) => part.trim()) : [value];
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
    dropZone("Drop a file here, or choose one", "CSV, Excel, ods, Parquet, Arrow, JSON, ARFF, Stata, SPSS or SAS", upload),
    settings,
  );
}

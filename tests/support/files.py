"""One table in every format that is read."""

import gzip
import io
import json
import math
import tempfile
import zipfile
from datetime import date, timedelta

import odf.opendocument
import odf.table
import pandas as pd
import polars as pl
import pyreadstat
import pytest
import xlsxwriter
import xlwt

from ml.base.messages import InputError
from ml.features.schema import Feature
from tests.support.data import to_csv
from tests.support.learn import read

_XLS_TIME = xlwt.easyxf(num_format_str="dd/mm/yyyy hh:mm")


def values(data, **options):
    """Each column as it was understood."""
    return {
        name: [None if math.isnan(value) else Feature.of(column).show(value) for value in column.values.tolist()]
        for name, column in read(data, **options)[1].items()
    }


def written(table, method):
    buffer = io.BytesIO()
    getattr(pl.DataFrame(table, strict=False), method)(buffer)
    return buffer.getvalue()


def rows_of(table):
    return [list(table), *zip(*table.values(), strict=True)]


def workbook(options=None, **sheets):
    buffer = io.BytesIO()
    settings = {
        "in_memory": True,
        "default_date_format": "dd/mm/yyyy hh:mm",
        "strings_to_formulas": False,
        **(options or {}),
    }
    with xlsxwriter.Workbook(buffer, settings) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
    return buffer.getvalue()


def xls(rows, merged=()):
    book = xlwt.Workbook()
    sheet = book.add_sheet("Data", cell_overwrite_ok=True)
    for first_row, first_column, last_row, last_column in merged:
        sheet.merge(first_row, last_row, first_column, last_column)
    for number, row in enumerate(rows):
        for place, cell in enumerate(row):
            sheet.write(number, place, cell, _XLS_TIME if isinstance(cell, date) else xlwt.Style.default_style)
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def ods(rows, merged=()):
    spans = {(top, left): (bottom - top + 1, right - left + 1) for top, left, bottom, right in merged}
    sheet = odf.table.Table(name="Data")
    for number, row in enumerate(rows):
        sheet.addElement(line := odf.table.TableRow())
        for place, cell in enumerate(row):
            height, width = spans.get((number, place), (1, 1))
            line.addElement(
                odf.table.TableCell(numberrowsspanned=height, numbercolumnsspanned=width, **_ods_value(cell))
            )
    book = odf.opendocument.OpenDocumentSpreadsheet()
    book.spreadsheet.addElement(sheet)
    book.write(buffer := io.BytesIO())
    return buffer.getvalue()


def _ods_value(cell):
    if isinstance(cell, date):
        return {"valuetype": "date", "datevalue": cell.isoformat()}
    if isinstance(cell, timedelta):
        return {"valuetype": "time", "timevalue": f"PT{cell // timedelta(hours=1):02}H00M00S"}
    if isinstance(cell, str):
        return {"valuetype": "string", "stringvalue": cell}
    return {} if cell is None else {"valuetype": "float", "value": cell}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def by_statistics(write, table, **options):
    with tempfile.NamedTemporaryFile() as file:
        write(pd.DataFrame(table), file.name, **options)
        return file.read()


def objects(table):
    return [json.dumps(dict(zip(table, row, strict=True)), default=date_text) for row in rows_of(table)[1:]]


def date_text(moment):
    return moment.isoformat()


def arff(table):
    def quoted(cell):
        text = str(cell).replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n")
        return "?" if cell is None else f"'{text}'"

    lines = ["% a comment", "@RELATION t", *(f"@attribute {quoted(name)} string" for name in table), "@data"]
    return "\r\n".join(lines + [", ".join(map(quoted, row)) for row in rows_of(table)[1:]]).encode()


def german(table):
    def spelt(cell):
        if isinstance(cell, date):
            return cell.strftime("%d.%m.%Y %H:%M:%S")
        return f"{cell:,}".translate(str.maketrans(",.", ".,")) if isinstance(cell, float) else cell

    return to_csv({name: [spelt(cell) for cell in cells] for name, cells in table.items()}, ";")


FORMS = {
    "csv": to_csv,
    "tsv in UTF-16": lambda table: to_csv(table, "\t").decode().encode("utf-16"),
    "csv with a title": lambda table: b"sep=|\nA title\n\n" + to_csv(table, "|"),
    "csv in German": german,
    "csv gzipped": lambda table: gzip.compress(to_csv(table)),
    "json": lambda table: f"[{','.join(objects(table))}]".encode(),
    "json by column": lambda table: json.dumps(table, default=date_text).encode(),
    "jsonl": lambda table: "\n".join(objects(table)).encode(),
    "xlsx": lambda table: workbook(Data=rows_of(table)),
    "xlsx from a Mac": lambda table: workbook({"date_1904": True}, Data=rows_of(table)),
    "xls": lambda table: xls(rows_of(table)),
    "ods": lambda table: ods(rows_of(table)),
    "csv zipped": lambda table: zipped({"table.csv": to_csv(table)}),
    "json by row": lambda table: json.dumps(dict(enumerate(map(json.loads, objects(table))))).encode(),
    "stata": lambda table: by_statistics(pyreadstat.write_dta, table),
    "spss": lambda table: by_statistics(pyreadstat.write_sav, table),
    "sas": lambda table: by_statistics(pyreadstat.write_xport, table),
    "parquet": lambda table: written(table, "write_parquet"),
    "arrow file": lambda table: written(table, "write_ipc"),
    "arrow stream": lambda table: written(table, "write_ipc_stream"),
    "arff": arff,
}


def refusal(data, **options):
    with pytest.raises(InputError) as caught:
        read(data, **options)
    return caught.value


def warned(data, **options):
    return [warning["code"] for warning in read(data, **options)[0].notices]

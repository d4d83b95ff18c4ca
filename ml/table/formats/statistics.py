"""Reading the files of Stata, SPSS and SAS, with their value labels."""

import os
from collections import Counter
from collections.abc import Mapping
from functools import partial
from typing import IO, Any

import polars as pl
import pyreadstat

from ml.base.messages import InputError, Notice, advise, notice, quote
from ml.table.cells.columns import LEVELLED, ColumnType
from ml.table.cells.level_columns import as_text
from ml.table.cells.levels import as_level
from ml.table.formats.compression import check_cells, damaged
from ml.table.formats.raw import NAME_THE_ENCODING, Cells, Request, block_rows, check_width

_READERS: dict[str, Any] = {
    "stata": pyreadstat.read_dta,
    "spss": pyreadstat.read_sav,
    "sas7bdat": pyreadstat.read_sas7bdat,
    "xport": pyreadstat.read_xport,
}
_XPORT_RECORD_BYTES = 80


def read_frames(kind: str, file: IO[bytes], request: Request, catalog: IO[bytes] | None = None) -> Cells[pl.DataFrame]:
    """The library cannot go on from where it stopped, so it reads the whole table at once."""
    if kind == "xport" and file.seek(0, os.SEEK_END) % _XPORT_RECORD_BYTES:
        raise damaged("SAS")
    read = partial(_read, _READERS[kind], file, request.options.encoding)
    about = read(metadataonly=True)[1]
    check_width(about.number_columns, request.limits)
    check_cells((about.number_rows or 0) * about.number_columns, request.limits.unzipped_bytes)
    table, about = read()
    labels = about.variable_value_labels
    if catalog:
        formats = _read(pyreadstat.read_sas7bcat, catalog, request.options.encoding)[1].value_labels
        labels = {name: formats[own] for name, own in about.variable_to_label.items() if own in formats}
    cells = Cells[pl.DataFrame](table.columns, iter(()), {"format": kind})
    columns = []
    for position, column in enumerate(table):
        own = {as_level(value): label for value, label in labels.get(column.name, {}).items()}
        if own and _are_categories(column, own, request.types.get(column.name)):
            cells.categorical.add(position)
            column = as_text(column).replace(_told_apart(own))
        elif own:
            cells.notices += _labels_left(column, own, request.types)
        columns.append(column)
    cells.pieces = pl.DataFrame(columns).iter_slices(block_rows(table.width))
    return cells


def _read(reader: Any, file: IO[bytes], encoding: str | None, **options: bool) -> tuple[pl.DataFrame, Any]:
    file.seek(0)
    try:
        table, about = reader(file, output_format="polars", encoding=encoding, **options)
    except (UnicodeError, pyreadstat.ReadstatError) as error:
        if isinstance(error, UnicodeError) or "encoding" in str(error):
            detail = "The file's text is not in the encoding that it was read with."
            raise InputError("wrong_encoding", detail, advice=NAME_THE_ENCODING) from None
        raise
    return table, about


def _are_categories(column: pl.Series, labels: Mapping[str, str], asked: ColumnType | None) -> bool:
    """An age may have a label for 99 alone, and a scale for its two ends."""
    if asked:
        return asked in LEVELLED
    values = as_text(column.drop_nulls().unique()).drop_nulls()
    return column.dtype == pl.String or values.is_in(list(labels)).sum() > len(values) / 2 or values.is_empty()


def _told_apart(labels: Mapping[str, str]) -> dict[str, str]:
    uses = Counter(label.strip() for label in labels.values())
    return {
        value: label if label.strip() and uses[label.strip()] == 1 else f"{label} ({value})".strip()
        for value, label in labels.items()
    }


def _labels_left(column: pl.Series, labels: Mapping[str, str], types: Mapping[str, ColumnType]) -> list[Notice]:
    name, present = column.name, set(as_text(column.unique()))
    used = [value for value in labels if value in present]
    if name in types or not used:
        return []
    value = used[-1]
    message = f"{quote(name)} was read as numbers, since few have labels, such as {quote(labels[value])} for {value}."
    words = f"If that means missing, upload with missing={name}:{value}; for the labels, with categorical={name}."
    advice = advise(words, missing=f"{name}:{value}", categorical=name)
    return [notice("labelled_numbers", message, name, count=len(used), advice=advice)]

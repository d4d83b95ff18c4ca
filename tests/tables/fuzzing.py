"""Spoiled input for the parsers of tables that are ours. Each may refuse it, and none may fail in another way.

The tests try a few cases. For many, under a cap on memory: `python -m tests.tables.fuzzing NAME SECONDS`.
"""

import json
import random
import resource
import sys
import time
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager

import numpy as np
import polars as pl

from ml.base.messages import InputError
from ml.features.schema import Feature, Schema
from ml.table.batches.arrow_batch import decode_stream
from ml.table.batches.file_batch import decode_file
from ml.table.batches.json_batch import BatchDecoder
from ml.table.cells.blocks import chunk_of
from ml.table.cells.time_columns import parse_times
from ml.table.cells.times import parse_iso, show_time
from ml.table.formats.options import ReadLimits, ReadOptions
from tests.support.batches import PROTOCOLS, both_ways
from tests.support.files import FORMS, zipped
from tests.support.learn import read

TABLE = {"a": [1.5, None, -20.25, 7.0, 1e300], "b": ["x", 'y, "z"', "NA", "é\n瓜", None], "c": [3, 1, 4, 1, 9]}
TEXTS = [
    *(FORMS[form](TABLE) for form in ("csv", "csv with a title", "csv in German", "tsv in UTF-16", "json", "jsonl")),
    *(FORMS[form](TABLE) for form in ("json by column", "json by row", "csv gzipped")),
    zipped({"t.csv": FORMS["csv"](TABLE)}, 0),
    b'"a" "b"\n"1" 1.5 "x"\n"2" NA NA\n',
    b"Title\r\n\r\nb;a;c\r\nx;1,5;03/04/2024\r\ny;2;13/04/2024 10:00\r\nz;$3;Mar-2018\r\nTotal;6,5;\r\n;;\r\n",
    b'[["a", "b"], [1, "x"], [2, null]]',
    b'{"schema": {"fields": [{"name": "a", "ordered": true}], "primaryKey": ["index"]}, "data": [{"a": 1}]}',
]
OPTIONS = [
    *[{}] * 12,
    *({"header": flag} for flag in (True, False)),
    *({bound: row} for bound in ("first_row", "last_row") for row in (1, 2, 4)),
    *({"delimiter": mark} for mark in " ;\\]^a"),
    *({kind: ["a"]} for kind in ("numeric", "categorical", "text")),
    *[{"totals": "drop"}, {"decimal": ","}, {"date_order": "ymd"}, {"missing": ["1"]}, {"encoding": "utf-7"}],
]
MARKS = [
    *(bytes([byte]) for byte in b"\"',;\t \r\n\\%{}[]:.-0@?\0\x1a\xff\xc3"),
    *b'NA "NA" Total All 1e999 -0 99999999999999999999 2024-02-30 \\" \\ud800 null @data @attribute sep='.split(),
]
DATES = ["2024-03-31T14:30:05.25+02:00", "31/03/2024 2:30 pm", "Sun, 31 Mar 2024", "2024年3月31日", "2024-W13-7"]
DATES += ["20240331T1430Z", "Mar-2018", "2018Q1", "14:30:00", "9999-12-31 23:59:59.999999", "0001-01-01", "24.03.31"]
DATE_MARKS = [text.encode() for text in (*"0129-/.:+ TZW年１İ", "00", "24", "60", "9999", "feb", "am", "utc", "+00:00")]
NUMBERS = Schema([Feature("a", "numeric"), Feature("c", "numeric")])
MIXED = Schema([Feature("a", "numeric"), Feature("b", "categorical", ("x",))])
DECODERS = [BatchDecoder(NUMBERS), BatchDecoder(MIXED)]
STREAMS = [
    pl.DataFrame(TABLE).cast({"c": kind}).write_ipc_stream(None, compat_level=level).getvalue()
    for kind, level in ((pl.UInt8, pl.CompatLevel.oldest()), (pl.Float32, pl.CompatLevel.newest()))
]


def spoiled(chance, data, marks):
    data = bytearray(data)
    for _ in range(chance.choice([1, 1, 2, 3, 6])):
        start = chance.randrange(len(data) + 1)
        end = start + chance.choice([0, 0, 1, 1, 2, 8, 40])
        copied = data[chance.randrange(len(data) + 1) :][: chance.randrange(60)]
        data[start:end] = chance.choice([b"", copied, *chance.choices(marks, k=4)])
    return bytes(data)


@contextmanager
def suppress_refusals():
    try:
        yield
    except InputError as error:
        json.dumps([error.detail, error.faults, error.advised], ensure_ascii=False).encode()


def try_file(data, options):
    with suppress_refusals():
        stored, table = read(data, **options)
        json.dumps([stored.notices, stored.reading], ensure_ascii=False).encode()
        for profile in stored.columns:
            assert np.isnan(table[profile.name].values).sum() == profile.missing
            assert "null" not in profile.model_dump_json(include={"quantiles", "histogram"}, exclude_none=True)
    with suppress_refusals():
        matrix, _, kept = decode_file(data, MIXED, ReadOptions(**options), ReadLimits(), ["*"])
        assert {len(cells) for cells in kept.values()} <= {len(matrix)}
        assert not np.isinf(matrix).any()


def layout(chance):
    return try_file, spoiled(chance, chance.choice(TEXTS), MARKS), chance.choice(OPTIONS)


def arff(chance):
    declared = b"@relation r\n@attribute a numeric\n@attribute 'b' {x,y}\n@data\n1,x % note\n?,'y'\n2.5\t\"x\"\n"
    return try_file, spoiled(chance, chance.choice([FORMS["arff"](TABLE), declared]), MARKS), {}


def try_stream(data):
    for decoder in DECODERS:
        with suppress_refusals():
            matrix = decode_stream(data, decoder, 100)
            assert matrix is None or (matrix.shape[1] == 2 and len(matrix) < len(data) and not np.isinf(matrix).any())


def arrow(chance):
    data = bytearray(chance.choice(STREAMS))
    for _ in range(chance.choice([1, 1, 2, 4])):
        start, word = chance.randrange(len(data)), chance.choice([0, 1, 4, 8, 16, 64, 2**31 - 1, 2**63, 2**64 - 1])
        written = word.to_bytes(8, "little")[: chance.choice([1, 2, 4, 8])]
        data[start : start + len(written)] = written
    return try_stream, bytes(data[: chance.choice([None] * 9 + [chance.randrange(len(data))])])


def try_batch(protocol, data):
    for decoder in DECODERS:
        scanned, parsed = both_ways(protocol, data, decoder)
        assert scanned in (None, parsed)


def batch(chance):
    protocol, document_of = chance.choice(list(PROTOCOLS.values()))
    table = {"a": [1.5, None, -20.25, 1e-7, 0.1 + 0.2], "c": TABLE["c"]} | chance.choice([{}, {"b": TABLE["b"]}])
    written = json.dumps(document_of(table), ensure_ascii=chance.random() < 0.5, indent=chance.choice([None, 1]))
    return try_batch, protocol, spoiled(chance, written.encode(), [*MARKS, b"true", b"NaN", b"e", b'"a":1,'])


def try_dates(cells, spelling):
    days = parse_times(pl.Series(cells), spelling).to_list()
    held = chunk_of(pl.Series(cells))
    assert held.written().fill_null("").to_list() == cells
    for cell, day, typed in zip(cells, days, held.days().tolist(), strict=True):
        in_json = parse_iso(cell.strip(), spelling == "time")
        assert in_json is None or in_json == day, cell
        assert typed != typed or typed == parse_iso(cell, False), cell
        assert day is None or show_time(day)
    try_file("\n".join(["at", *(f'"{cell}"' for cell in cells[:4])]).encode(), {})


def dates(chance):
    cells = [
        spoiled(chance, date.encode(), DATE_MARKS).decode(errors="ignore") for date in chance.choices(DATES, k=100)
    ]
    return try_dates, cells, chance.choice([None, "dmy", "mdy", "ymd", "time"])


CASES = {case.__name__: case for case in (layout, arff, arrow, batch, dates)}

if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (2 << 30, 2 << 30))
    warnings.simplefilter("error", RuntimeWarning)
    chance, end, failures, tried = random.Random(), time.monotonic() + float(sys.argv[2]), Counter(), 0
    while time.monotonic() < end:
        attempt, *arguments = CASES[sys.argv[1]](chance)
        tried += 1
        try:
            attempt(*arguments)
        except (Exception, pl.exceptions.PanicException) as error:
            frames = [
                frame for frame in traceback.extract_tb(error.__traceback__) if "site-packages" not in frame.filename
            ]
            failures[place := f"{frames[-1].filename}:{frames[-1].lineno}"] += 1
            if failures[place] <= 2:
                print(place, repr(error)[:200], repr(arguments)[:600], sep="\n  ", flush=True)
    print(f"{tried:,} cases, {failures.total():,} failures")

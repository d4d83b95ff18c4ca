import random
import zipfile

import numpy as np
import polars as pl
import pytest

from ml.table.batches.arrow_batch import decode_stream
from ml.table.batches.json_batch import BatchDecoder
from tests.support.files import refusal, values, zipped
from tests.tables.fuzzing import CASES, NUMBERS


@pytest.mark.parametrize(
    ("name", "count"), [("layout", 150), ("arff", 50), ("arrow", 2000), ("batch", 3000), ("dates", 15)]
)
def test_spoiled_input_is_read_or_refused(name, count):
    chance = random.Random(0)
    for _ in range(count):
        attempt, *arguments = CASES[name](chance)
        attempt(*arguments)


@pytest.mark.parametrize("data", [b"[[]]", b'[[], [1, "x"]]', b'[[1, "x"], []]'])
def test_a_json_row_without_cells_is_refused(data):
    assert refusal(data).code in ("empty_file", "malformed_file")


def test_a_zipped_file_without_a_name_is_read():
    assert values(zipped({zipfile.ZipInfo("x"): b"a\n1\n"}).replace(b"x", b"\0")) == {"a": [1]}


def test_a_signalling_nan_is_a_gap():
    narrow = np.array([0x7F800001], np.uint32).view(np.float32)
    body = pl.DataFrame({"a": narrow, "c": narrow}).write_ipc_stream(None).getvalue()
    assert np.isnan(decode_stream(body, BatchDecoder(NUMBERS), 2)).all()

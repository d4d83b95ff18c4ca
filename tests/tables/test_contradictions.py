"""A file that contradicts the training file gets a message, and no row changes another in silence."""

import orjson
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.base.messages import InputError
from ml.features.gaps import Gaps
from ml.features.schema import Feature, Schema
from ml.models.model import Model
from ml.table.batches.file_batch import decode_file
from ml.table.formats.options import FileOptions, ReadLimits
from ml.table.storage.parts import encoded_slices
from tests.support.data import to_csv
from tests.support.learn import learn, read

CELLS = {
    "numeric": ["1.234", "1,234", "2,5", "2.5", "7", "1.234,5", "1,234.5", "?"],
    "datetime": ["05/06/2023", "05/26/2023", "26/05/2023", "05.06.2023", "05.26.2023", "2023-06-05", "?"],
}


def file(cells, delimiter=";"):
    return to_csv({"v": cells, "k": ["k"] * len(cells)}, delimiter)


def predicted(feature, data, **options):
    matrix, warnings, _ = decode_file(data, Schema([feature]), FileOptions(**options), ReadLimits())
    return matrix[:, 0].tolist(), warnings


def scored(feature, data):
    stored, schema = read(data)[0], Schema([feature])
    gaps = Gaps(schema)
    slices = encoded_slices(*stored.parts, 0, stored.columns[:1], schema, [], 1, stored.reading["delimiter"], gaps)
    return [piece.matrix[0, 0] for piece in slices], gaps.notices()


@pytest.mark.parametrize("way", [predicted, scored])
@pytest.mark.parametrize(
    ("kind", "trained", "data", "rows"),
    [
        ("datetime", "dmy", file(["05/06/2023", "2023-01-01", "05/26/2023"]), [0, 2]),
        ("datetime", "mdy", file(["26/05/2023"]), [0]),
        ("datetime", None, file(["05.06.2023", "05.26.2023"]), [0]),
        ("datetime", "dmy", file(["05/06/2023", "26/05/2023"]), None),
        ("datetime", None, file(["05/06/2023", "05/26/2023"]), None),
        ("numeric", None, file(["7", "4.500", "0,25"]), [1]),
        ("numeric", None, b"v;other\n4.500;0,25\n", [0]),
        ("numeric", "decimal_comma", file(["4.500", "0.25"]), [0]),
        ("numeric", "decimal_comma", file(["4,500.25"]), [0]),
        ("numeric", "decimal_point", file(["4,500", "0,25"]), [0, 1]),
        ("numeric", "decimal_comma", file(["4.500", "0,25"]), None),
        ("numeric", "decimal_comma", file(["4.500", "0.25"], ","), None),
        ("numeric", None, file(["7", "0,25"]), None),
    ],
)
def test_the_surprising_rows_are_named(way, kind, trained, data, rows):
    _, warnings = way(Feature("v", kind, spelling=trained), data)
    code = "date_order_differs" if kind == "datetime" else "decimal_differs"
    found = [(warning["code"], warning["rows"], warning["count"]) for warning in warnings]
    assert found == ([(code, rows, len(rows))] if rows else [])


def test_an_option_ends_the_warning():
    feature, data = Feature("v", "numeric"), file(["4.500", "0,25"])
    numbers, [warning] = predicted(feature, data)
    assert {"option": "decimal", "value": ","} in warning["remedies"]
    assert predicted(feature, data, decimal=",") == (numbers, []) == ([4500, 0.25], [])


@pytest.mark.parametrize(
    ("kind", "spellings"), [("numeric", [None, "decimal_comma", "decimal_point"]), ("datetime", [None, "dmy", "mdy"])]
)
@settings(max_examples=25)
@given(data=st.data())
def test_a_row_reads_as_it_would_alone_or_is_warned_of(kind, spellings, data):
    feature = Feature("v", kind, spelling=data.draw(st.sampled_from(spellings)))
    cells = data.draw(st.lists(st.sampled_from(CELLS[kind]), min_size=2, max_size=3))
    delimiter = data.draw(st.sampled_from(";,"))
    try:
        together, warnings = predicted(feature, file(cells, delimiter))
        alone, _ = predicted(feature, file(cells[:1], delimiter))
    except InputError:
        return
    assert together[0] == pytest.approx(alone[0], nan_ok=True) or 0 in warnings[0]["rows"]


@pytest.fixture(scope="module")
def pounds():
    return learn({"v": [f"£{number}.50" for number in range(20)], "y": [0, 1] * 10}, "logistic")


@pytest.mark.parametrize("way", [predicted, scored])
def test_another_currency_is_refused(pounds, way):
    [feature] = pounds.model.inputs.features
    assert way(feature, file(["£5", "6", "7 ￡"])) == ([5, 6, 7], [])
    for foreign in ("¥5", "5 €", "＄5"):
        with pytest.raises(InputError, match=r"row 1.*trained on £") as caught:
            way(feature, file(["6", foreign]))
        assert caught.value.code == "wrong_currency"


def test_a_model_does_not_learn_from_another_currency(pounds):
    with pytest.raises(InputError, match="trained on £"):
        pounds.updated({"v": [f"€{number}.50" for number in range(20)], "y": [0, 1] * 10})


def test_a_model_that_records_no_currency_takes_any(pounds):
    stored = orjson.loads(pounds.model.dump())
    del stored["features"][0]["currency"]
    [feature] = Model.load(orjson.dumps(stored)).inputs.features
    assert predicted(feature, file(["€5"])) == ([5], [])

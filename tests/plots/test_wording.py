"""Names that are cut, and numbers that are rounded, can still be told apart."""

from hypothesis import given
from hypothesis import strategies as st

from ml.base.digits import digits_for, percentage
from ml.plots.svg import told_apart, width_of
from ml.plots.wording import figure

PARTS = st.sampled_from(
    ["How satisfied were you with ", "过去十二个月内客户平均每月", "_last_12", "_last_24", "_months_usd", "高", "x"]
)


@given(
    st.lists(st.lists(PARTS, min_size=1, max_size=5).map("".join), min_size=2, max_size=2, unique=True),
    st.integers(90, 230),
)
def test_two_names_never_look_alike(names, room):
    first, second = told_apart(names, room)
    assert first != second
    assert max(width_of(first), width_of(second)) <= room + 0.1


@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e6))
def test_two_numbers_never_look_alike(value, gap):
    digits = digits_for([value, value + gap])
    assert figure(value, digits) != figure(value + gap, digits)


def test_a_few_rows_are_neither_none_nor_all():
    assert list(map(percentage, (0, 1 / 3000, 0.25, 1 - 1 / 3000, 1))) == ["0.0%", "0.03%", "25.0%", "99.97%", "100.0%"]

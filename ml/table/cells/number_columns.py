"""Columns of numbers, as programs and as people write them."""

from typing import get_args

import polars as pl

from ml.table.cells.columns import Currency, Spelling
from ml.table.cells.numbers import POINT_IN_DOUBT

_GROUPED_WITH_POINT = r"^[+-]?[1-9]\d{0,2}(([, ']\d{3})+|(,\d{2})+,\d{3})(\.\d*)?$"
_WITH_DECIMAL_COMMA = r"^[+-]?([1-9]\d{0,2}([. ']\d{3})+|\d*)(,\d+)?([eE][+-]?\d+)?$"
_SIGNS = "".join(get_args(Currency))
_CURRENCY = f"[{_SIGNS}]"
# With the small and the full-width forms, which NFKC turns into the others.
_ANY_CURRENCY = f"[{_SIGNS}\ufe69\uff04\uffe1\uffe5]"


def plain_numbers(cells: pl.Series) -> pl.Series:
    """`parse_number` of each cell: null where it is not a finite number as programs write them."""
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers if numbers.is_finite().all() else numbers.set(~numbers.is_finite().fill_null(True), None)


def parse_numbers(cells: pl.Series, spelling: Spelling | None) -> pl.Series:
    """Null where a text is no number with this decimal mark."""
    numbers, comma = plain_numbers(cells), spelling == "decimal_comma"
    if not comma and numbers.null_count() == cells.null_count():
        return numbers
    misread = cells.str.contains(".", literal=True) & comma
    odd = (cells.is_not_null() & (numbers.is_null() | misread)).arg_true()
    if not len(odd):
        return numbers
    text = cells.gather(odd).str.normalize("NFKC").str.strip_chars().str.replace_many(["−", "’"], ["-", "'"])
    text = _with_plain_signs(_without_currency(text))
    return numbers.scatter(odd, plain_numbers(_from_decimal_comma(text) if comma else _from_decimal_point(text)))


def currency_signs(cells: pl.Series) -> pl.Series:
    """Each cell's sign, or null."""
    return cells.str.extract(_ANY_CURRENCY, 0).str.normalize("NFKC")


def beyond_doubt(numbers: pl.Series) -> pl.Series:
    """`number_beyond_doubt` of each cell."""
    return numbers.str.replace(POINT_IN_DOUBT, "${0}0")


def _without_currency(text: pl.Series) -> pl.Series:
    """Amounts in different currencies are not one column of numbers, so those keep their signs."""
    if currency_signs(text).drop_nulls().n_unique() != 1:
        return text
    # Accountants write zero as a dash beside the sign.
    text = text.str.replace(rf"^({_CURRENCY} *-|- *{_CURRENCY})$", "0")
    return text.str.replace(rf"^([-(]?){_CURRENCY} *| *{_CURRENCY}$", "$1")


def _with_plain_signs(text: pl.Series) -> pl.Series:
    """(12) and 12- as -12, and 12% as 12e-2."""
    return text.str.replace(r"^\(([\d.,' ]+)\)$|^([\d.,' ]+)-$", "-$1$2").str.replace(r" ?%$", "e-2")


def _from_decimal_comma(text: pl.Series) -> pl.Series:
    text = text.set(~text.str.contains(_WITH_DECIMAL_COMMA), None)
    return text.str.replace_all("[. ']", "").str.replace(",", ".", literal=True)


def _from_decimal_point(text: pl.Series) -> pl.Series:
    return text.str.replace_all("[, ']", "").zip_with(text.str.contains(_GROUPED_WITH_POINT), text)

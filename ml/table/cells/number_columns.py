"""Numbers as people write them."""

import polars as pl

from ml.table.cells.columns import Spelling

_DIGITS = {
    "decimal_point": r"^[+-]?[1-9]\d{0,2}(([, ']\d{3})+|(,\d{2})+,\d{3})(\.\d*)?$",
    "decimal_comma": r"^[+-]?([1-9]\d{0,2}([. ']\d{3})+|\d*)(,\d+)?([eE][+-]?\d+)?$",
}
_CURRENCY = "[$€£¥₹]"


def plain_numbers(cells: pl.Series) -> pl.Series:
    """Null where a cell is not a finite number as programs write them."""
    numbers = cells.cast(pl.Float64, strict=False)
    return numbers if numbers.is_finite().all() else numbers.set(~numbers.is_finite().fill_null(True), None)


def parse_numbers(cells: pl.Series, spelling: Spelling | None, plain: pl.Series | None = None) -> pl.Series:
    """Null where a cell is no number with this decimal mark. `plain` are its plain numbers, if already known."""
    numbers = plain_numbers(cells) if plain is None else plain.clone()
    comma = spelling == "decimal_comma"
    if cells.dtype != pl.String or (not comma and numbers.null_count() == cells.null_count()):
        return numbers
    odd = (cells.is_not_null() & (numbers.is_null() | (cells.str.contains(".", literal=True) & comma))).arg_true()
    text = cells.gather(odd).str.normalize("NFKC").str.strip_chars().str.replace_many(["−", "’"], ["-", "'"])
    # Amounts in different currencies are not one column of numbers.
    if text.str.extract(f"({_CURRENCY})").drop_nulls().n_unique() == 1:
        # Accountants write zero as a dash beside the sign.
        text = text.str.replace(rf"^({_CURRENCY} *-|- *{_CURRENCY})$", "0")
        text = text.str.replace(rf"^([-(]?){_CURRENCY} *| *{_CURRENCY}$", "$1")
    text = text.str.replace(r"^\(([\d.,' ]+)\)$|^([\d.,' ]+)-$", "-$1$2").str.replace(r" ?%$", "e-2")
    if comma:
        text = text.set(~text.str.contains(_DIGITS["decimal_comma"]), None)
        text = text.str.replace_all("[. ']", "").str.replace(",", ".", literal=True)
    else:
        text = text.str.replace_all("[, ']", "").zip_with(text.str.contains(_DIGITS["decimal_point"]), text)
    return numbers.scatter(odd, plain_numbers(text)) if len(odd) else numbers

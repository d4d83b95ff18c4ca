"""SQLite, from 3.38."""

import math
from collections.abc import Sequence
from decimal import Decimal

from ml.base.moments import EXTREME
from ml.export.sql.dialect import Dialect
from ml.export.sql.expressions import case, chain
from ml.table.cells.numbers import EXACT_WHOLE_NUMBERS

# The Julian days of 1970, and of the day that SQLite gives to a time by itself.
_EPOCH, _DAY_OF_TIMES = 2440587.5, 2451544.5


class Sqlite(Dialect):
    title = "SQLite"
    most_columns = 2000
    fence = "LIMIT -1 OFFSET 0"
    booleans = ("0", "1")
    least_product = 0.0
    _greatest = "max"

    def number(self, value: float) -> str:
        """SQLite misreads some decimals by a bit, but its arithmetic on whole numbers is correctly rounded."""
        shortest = Decimal(repr(value := float(value)))
        places = -int(shortest.as_tuple().exponent)
        if 0 < places <= 15 and abs(whole := int(shortest.scaleb(places))) < EXACT_WHOLE_NUMBERS:
            return repr(value) if shortest == value else f"({whole} / 1e{places})"
        fraction, power = math.frexp(value)
        power -= 53
        operator = " / " if power < 0 else " * "
        steps = [str(2 ** min(abs(power) - done, 62)) for done in range(0, abs(power), 62)]
        return f"({operator.join([f'1.0 * {int(fraction * 2**53)}', *steps])})"

    def column_key(self, name: str) -> bytes:
        return name.encode().lower()

    def read_number(self, cell: str) -> str:
        # A bare cast would make 0 of any text. The comparison converts only text that is wholly a number.
        return f"CASE WHEN CAST({cell} AS NUMERIC) = {cell} THEN CAST({cell} AS REAL) END"

    def read_text(self, cell: str, boolean: bool) -> str:
        whole = f"CAST({cell} AS INTEGER)"
        clauses = [(f"typeof({cell}) = 'text'", f"trim({cell}, char(32, 9, 10, 13))")]
        if boolean:
            clauses += [(f"{cell} = 0", "'false'"), (f"{cell} = 1", "'true'")]
        clauses += [(f"{cell} = {whole}", f"CAST({whole} AS TEXT)"), (f"{cell} IS NOT NULL", f"quote({cell})")]
        return case(clauses)

    def read_microseconds(self, cell: str, time_of_day: bool) -> str:
        # SQLite's own times end at the millisecond.
        fraction = f"CAST(substr({cell}, instr({cell} || '.', '.'), 7) AS REAL)"
        seconds = f"round((julianday({cell}) - {_DAY_OF_TIMES if time_of_day else _EPOCH}) * 86400 - {fraction})"
        return f"CASE WHEN typeof({cell}) = 'text' THEN {seconds} * 1000000 + round({fraction} * 1000000) END"

    def meaning(self, text: str) -> str:
        return f"CASE WHEN ltrim({text}, '+-') NOT GLOB '0[0-9]*' THEN {self.read_number(text)} END"

    def standardised(self, value: str, mean: float, inverse_scale: float) -> str:
        centred = f"(0.5 * {value} - {self.number(0.5 * mean)}) * {self.number(2 * inverse_scale)}"
        return f"min(max({centred}, {-EXTREME}), {EXTREME})"

    def combination(self, terms: Sequence[tuple[float, str]]) -> str:
        return chain(" + ", [f"{self.number(factor)} * {value}" for factor, value in terms])

    def packed(self, parts: Sequence[str]) -> str:
        # `quote` keeps every digit, where `json_array` keeps 15.
        return "'[' || " + chain(" || ',' || ", [f"quote({part})" for part in parts], 200) + " || ']'"

    def packed_constants(self, values: Sequence[float]) -> str:
        # With 17 digits, a decimal is too near its double to be misread.
        exact = (repr(value) if Decimal(repr(value)) == value else f"{value:.16e}" for value in values)
        return f"'[{', '.join(exact)}]'"

    def unpacked(self, position: int) -> str:
        return f"json_extract(answer.value, '$[{position}]')"

    def for_each_row(self, query: str) -> str:
        # SQLite has no LATERAL, but a table-valued function sees the row.
        return f"CROSS JOIN json_each(json_array((\n{query}\n))) AS answer"

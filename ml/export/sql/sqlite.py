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
# The ways in which ISO 8601 writes a day, longest first. `d` is a digit.
_DAY_SHAPES = ("dddd-dd-dd", "dddd-Wdd-d", "dddddddd", "dddd-Wdd", "ddddWddd", "ddddWdd")


def _shape(text: str) -> str:
    return "'" + text.replace("d", "[0-9]") + "'"


def _days(day: str) -> str:
    """Since 1970, from 20240331 or 2024W137."""
    year = f"substr({day}, 1, 4)"
    first_monday = f"julianday({year} || '-01-04', '-6 days', 'weekday 1')"
    by_week = f"{first_monday} + 7 * (substr({day}, 6, 2) - 1) + substr({day} || '1', 8, 1) - 1"
    by_month = f"julianday({year} || '-' || substr({day}, 5, 2) || '-' || substr({day}, 7, 2))"
    return f"CASE WHEN {day} GLOB '*W*' THEN {by_week} ELSE {by_month} END - {_EPOCH}"


def _seconds(clock: str) -> str:
    """From 14, 1430 or 143005."""
    return f"(substr({clock}, 1, 2) * 3600 + substr({clock}, 3, 2) * 60 + substr({clock}, 5, 2))"


def _is_clock(clock: str) -> str:
    whole = f"length({clock}) IN (2, 4, 6) AND {clock} NOT GLOB '*[^0-9]*'"
    with_fraction = f"{clock} GLOB {_shape('dddddd.d*')} AND substr({clock}, 8) NOT GLOB '*[^0-9]*'"
    in_range = f"{clock} < '24' AND substr({clock}, 3, 2) < '60' AND substr({clock}, 5, 2) <= '60'"
    return f"(({whole} OR {with_fraction}) AND {in_range})"


class Sqlite(Dialect):
    title = "SQLite"
    most_columns = 2000
    fence = "LIMIT -1 OFFSET 0"
    booleans = ("0", "1")
    least_product = 0.0
    _greatest = "max"

    def number(self, value: float) -> str:
        """SQLite misreads some decimals by a bit, but its arithmetic on whole numbers is correctly rounded."""
        value = float(value)
        shortest = Decimal(repr(value))
        places = -int(shortest.as_tuple().exponent)
        if 0 < places <= 15 and abs(whole := int(shortest.scaleb(places))) < EXACT_WHOLE_NUMBERS:
            return repr(value) if shortest == value else f"({whole} / 1e{places})"
        # Otherwise its 53 bits as a whole number, scaled by powers of two that each fit in a 64-bit integer.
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
        # By itself `julianday` would take a bare number, and the word "now".
        usual = f"{cell} GLOB {_shape('dd:dd*' if time_of_day else 'dddd-dd-dd*')}"
        quickly = f"CASE WHEN {usual} THEN {seconds} * 1000000 + round({fraction} * 1000000) END"
        return f"CASE WHEN typeof({cell}) = 'text' THEN coalesce({quickly}, {self._rare_iso(cell, time_of_day)}) END"

    def _rare_iso(self, cell: str, time_of_day: bool) -> str:
        """The forms of ISO 8601 that `julianday` lacks, taken apart in steps since SQLite has no patterns."""
        day_length = case((f"iso GLOB {_shape(day + '*')}", str(len(day))) for day in _DAY_SHAPES)
        zone_start = "instr(replace(rest, '-', '+') || '+', '+')"
        steps = [f"upper(trim({cell})) AS iso"]
        if time_of_day:
            steps += ["0 AS days, nullif(ltrim(iso, 'T'), '') AS rest"]
        else:
            steps += [
                f"iso, {day_length} AS n",
                "replace(substr(iso, 1, n), '-', '') AS day, substr(iso, n + 1) AS rest",
                f"{_days('day')} AS days, CASE WHEN rest = '' THEN '00' "
                "WHEN rest GLOB '[^0-9.+-]*' THEN substr(rest, 2) END AS rest",
            ]
        steps += [
            "days, replace(replace(replace(replace(rest, ':', ''), ' ', ''), ',', '.'), 'Z', '+00') AS rest",
            f"days, substr(rest, 1, {zone_start} - 1) AS clock, substr(rest, {zone_start}) AS zone",
        ]
        query = f"SELECT {steps[0]} {self.fence}"
        for step in steps[1:]:
            query = f"SELECT {step} FROM ({query}) {self.fence}"
        offset = f"{_seconds('substr(zone, 2)')} * CASE WHEN zone GLOB '-*' THEN -1 ELSE 1 END"
        fraction = "substr(substr(clock, 8) || '000000', 1, 6)"
        total = f"(days * 86400.0 + {_seconds('clock')} - {offset}) * 1000000 + {fraction}"
        end_of_day = "0" if time_of_day else "rtrim(clock, '0.') = '24'"
        valid = f"({_is_clock('clock')} OR {end_of_day}) AND (zone = '' OR {_is_clock('substr(zone, 2)')})"
        return f"(SELECT {total} FROM ({query}) WHERE {valid})"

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

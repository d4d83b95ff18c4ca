"""PostgreSQL, from 14. It fails where a double would overflow or underflow, so products are guarded."""

import math
import sys
from collections.abc import Sequence

from ml.base.moments import EXTREME
from ml.export.sql.dialect import Dialect
from ml.export.sql.expressions import case, chain
from ml.table.cells.times import ISO_MOMENT, ISO_TIME_OF_DAY

_NAME_BYTES = 63
_TINY = 1e-300
_UNPADDED_NUMBER = "^[+-]?((0|[1-9][0-9]{0,40})([.][0-9]{0,40})?|[.][0-9]{1,40})([eE][+-]?[0-9]{1,2})?$"
_HAS_ZONE = ":[0-9.]+ ?[Zz+-]"
# What PostgreSQL's own types print, which its casts read as the service does.
_USUAL_CLOCK = "[0-9]{2}:[0-9]{2}:[0-5][0-9]([.][0-9]{1,6})?"
_USUAL_MOMENT = f"^[0-9]{{4}}-[0-9]{{2}}-[0-9]{{2}}([ T]{_USUAL_CLOCK}([+-][0-9]{{2}})?)?$"


def _iso_microseconds(text: str, pattern: str) -> str:
    """By the service's own pattern, since casts refuse some forms of ISO 8601 and drop the zone of others."""

    def seconds(hour: int) -> str:
        units = enumerate((3600, 60, 1), hour)
        return " + ".join(f"coalesce(part[{group}]::int, 0) * {unit}" for group, unit in units)

    by_week = """to_date(rpad(replace(part[1], '-', ''), 8, '1'), 'IYYY"W"IWID')"""
    day = case([("part[1] = ''", "date 'epoch'"), ("part[1] ~ 'W'", by_week)], "part[1]::date")
    offset = f"({seconds(7)}) * CASE part[6] WHEN '-' THEN -1 ELSE 1 END"
    fraction = "rpad(coalesce(part[5], ''), 6, '0')::int"
    total = f"(({day} - date 'epoch')::bigint * 86400 + {seconds(2)} - {offset}) * 1000000 + {fraction}"
    return f"(SELECT {total} FROM regexp_match({text}, '{pattern}') AS iso (part))"


class Postgresql(Dialect):
    title = "PostgreSQL"
    most_columns = 1600
    fence = "OFFSET 0"
    booleans = ("FALSE", "TRUE")
    least_product = _TINY
    _greatest = "greatest"

    def text(self, value: str) -> str:
        # This form means the same under either setting of standard_conforming_strings.
        return "E" + super().text(value.replace("\\", "\\\\")) if "\\" in value else super().text(value)

    def number(self, value: float) -> str:
        return f"{float(value)!r}::float8"

    def column_key(self, name: str) -> bytes:
        return name.encode()[:_NAME_BYTES].decode(errors="ignore").encode()

    def read_number(self, cell: str) -> str:
        # By way of its text, a `real` 0.1 stays 0.1.
        narrow = f"pg_typeof({cell}) = 'real'::regtype"
        return f"NULLIF(CASE WHEN {narrow} THEN {cell}::text::float8 ELSE {cell}::float8 END, 'NaN')"

    def read_text(self, cell: str, boolean: bool) -> str:
        return f"btrim({cell}::text, E' \\t\\n\\r') COLLATE \"C\""

    def read_microseconds(self, cell: str, time_of_day: bool) -> str:
        seconds = f"extract(epoch FROM {cell}::time)"
        if not time_of_day:
            # Without a zone a time is UTC, whatever the session's zone.
            zoned = f"pg_typeof({cell}) = 'timestamptz'::regtype OR {cell}::text ~ '{_HAS_ZONE}'"
            seconds = case(
                [(zoned, f"extract(epoch FROM {cell}::timestamptz)")], f"extract(epoch FROM {cell}::timestamp)"
            )
        usual, iso = (f"^{_USUAL_CLOCK}$", ISO_TIME_OF_DAY) if time_of_day else (_USUAL_MOMENT, ISO_MOMENT)
        text = f'{cell}::text COLLATE "C"'
        rare = f"{text} !~ '{usual}' AND {text} ~ '{iso}'"
        return f"({case([(rare, _iso_microseconds(text, iso))], f'{seconds} * 1000000')})::float8"

    def meaning(self, text: str) -> str:
        return f"CASE WHEN {text} ~ '{_UNPADDED_NUMBER}' THEN {text}::float8 END"

    def standardised(self, value: str, mean: float, inverse_scale: float) -> str:
        """What is left is 0 or within 1e±100, so its product with another and a coefficient is a double."""
        number, near = self.number, 1 / EXTREME / inverse_scale
        low, high = (2 * (0.5 * mean + side * EXTREME / inverse_scale) for side in (-0.5, 0.5))
        clauses = [(f"{value} BETWEEN {number(mean - near)} AND {number(mean + near)}", "0")]
        clauses += [(f"{value} < {number(low)}", number(-EXTREME))] if math.isfinite(low) else []
        clauses += [(f"{value} > {number(high)}", number(EXTREME))] if math.isfinite(high) else []
        if math.isfinite(high - low):
            return case(clauses, f"({value} - {number(mean)}) * {number(inverse_scale)}")
        half = f"CASE WHEN abs({value}) < {_TINY} THEN 0 ELSE 0.5 * {value} END"
        return case(clauses, f"({half} - {number(0.5 * mean)}) * {number(2 * inverse_scale)}")

    def combination(self, terms: Sequence[tuple[float, str]]) -> str:
        products = [self._product(factor, value, sys.float_info.max / len(terms)) for factor, value in terms if factor]
        return f"NULLIF({chain(' + ', products or [self.number(0)])}, 'NaN')"

    def _product(self, factor: float, value: str, most: float) -> str:
        low, high = 1e-320 / abs(factor), most / abs(factor)
        clauses = [(f"abs({value}) <= {self.number(low)}", "0")]
        if math.isfinite(high):
            clauses.append((f"abs({value}) >= {self.number(high)}", f"{value} * '{factor * math.inf}'::float8"))
        return case(clauses, f"{self.number(factor)} * {value}")

    def packed(self, parts: Sequence[str]) -> str:
        return f"ARRAY[{', '.join(parts)}]::float8[]"

    def packed_constants(self, values: Sequence[float]) -> str:
        return f"'{{{', '.join(map(repr, values))}}}'::float8[]"

    def unpacked(self, position: int) -> str:
        return f"answer.value[{position + 1}]"

    def for_each_row(self, query: str) -> str:
        return f"CROSS JOIN LATERAL (\n{query} {self.fence}\n) AS answer (value)"

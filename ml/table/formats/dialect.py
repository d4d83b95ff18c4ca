"""Telling from the first lines of a delimited text how it is written."""

import csv
import io
import re
from collections import Counter

from ml.table.formats.layout import SAMPLE_ROWS, first_rows

_DELIMITERS = ("\t", ";", "|", ",")
_LEAST_AGREEMENT = 0.3
_LONE_NUMBER = re.compile(r"\s*(-?[\d.]+(,\d+)?|NA)\s*")
_QUOTED = re.compile(r'"[^"]*"')
_NEEDLESSLY_QUOTED = re.compile(r'"[\w.]+"')
# What R writes without quotes, besides numbers and times.
_BARE_WORDS = {"NA", "NaN", "Inf", "TRUE", "FALSE"}


def find_delimiter(sample: str) -> str:
    """The delimiter that gives the most rows the same number of cells, and more than one."""
    lines = [line for line in sample.splitlines()[:SAMPLE_ROWS] if line.strip()]
    if len(lines) > 1 and "," not in lines[0] and all(_LONE_NUMBER.fullmatch(line) for line in lines[1:]):
        # One column, whose commas are not delimiters.
        return max(";\t|", key=lines[0].count)
    agreements = {delimiter: _agreement(sample, delimiter) for delimiter in _DELIMITERS}
    best = max(_DELIMITERS, key=agreements.__getitem__)
    if agreements[best][0] >= _LEAST_AGREEMENT:
        return best
    return " " if _spaced(lines) else ","


def _agreement(sample: str, delimiter: str) -> tuple[float, int]:
    """The share of the rows that have the commonest number of cells, and what breaks a tie."""
    if delimiter not in sample:
        return 0.0, 0
    try:
        rows = csv.reader(io.StringIO(sample, newline=""), delimiter=delimiter, skipinitialspace=True)
        widths = [len(row) for row in first_rows(rows, 4 * SAMPLE_ROWS, len) if "".join(row).strip()]
    except csv.Error:
        return 0.0, 0
    split_rows = Counter(width for width in widths if width > 1)
    if not split_rows:
        return 0.0, 0
    [(width, count)] = split_rows.most_common(1)
    # Of two that agree as well, a comma is the likelier to stand inside cells.
    return count / len(widths), 1 if delimiter == "," else width


def _spaced(lines: list[str]) -> bool:
    """Spaces also stand inside cells, so they need rows of one width, and quotes or a column of numbers."""
    try:
        names, *rows = csv.reader(map(str.strip, lines), delimiter=" ", skipinitialspace=True)
    except (csv.Error, ValueError):
        return False
    if len(names) < 2 or {len(row) - len(names) for row in rows} not in ({0}, {1}):
        return False
    if '" "' in lines[0]:
        return True
    numeric = (all(_LONE_NUMBER.fullmatch(cell) for cell in column) for column in zip(*rows, strict=True))
    return len(rows[0]) == len(names) and any(numeric)


def quotes_all_text(header: str, rows: str, delimiter: str) -> bool:
    """As R does. Only then does it mean something that NA has no quotes."""
    if not _NEEDLESSLY_QUOTED.search(header + rows):
        return False
    bare = {cell.strip() for line in _QUOTED.sub("", rows).splitlines() for cell in line.split(delimiter)}
    return not any(cell[:1].isalpha() for cell in bare - _BARE_WORDS)

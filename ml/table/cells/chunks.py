"""Some rows of one column, typed and yet exactly as they were written. `forms` says how."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np
import polars as pl

from ml.base.arrays import Flags, Floats, Ints, Records
from ml.base.counting import count_byte
from ml.table.cells import forms as form_of
from ml.table.cells.forms import BARE_NA, DATE, END, FLOAT, FORM_COUNT, GAP, GAPS, MOMENT, MOST_PLACES, NOTHING, SPELT
from ml.table.cells.level_columns import as_text
from ml.table.cells.scanning import count_forms, numbers_in
from ml.table.cells.times import MICROSECONDS_A_DAY

Array = TypeVar("Array", bound=Records)

# Making text of more at once would keep the GIL from predictions.
_BYTES_AT_ONCE = 1 << 20


@dataclass(frozen=True)
class Spelt:
    """The rows of a chunk that have to be read as text, so that a rule looks at each text and not at each row.

    `codes` has the place among the `texts` for each of those `rows`, which are in order. A text may be listed twice.
    """

    texts: pl.Series
    rows: Ints
    codes: Ints

    @property
    def counts(self) -> Ints:
        return np.bincount(self.codes, minlength=len(self.texts))

    def fill(self, by_row: Array, by_text: Records) -> Array:
        """Give these rows what goes with their texts, in place."""
        by_row[slice(None) if len(self.rows) == len(by_row) else self.rows] = by_text[self.codes]
        return by_row

    def flagged(self, flags: pl.Series) -> Ints:
        """The rows whose texts are."""
        return self.rows[flags.fill_null(False).to_numpy()[self.codes]] if flags.any() else self.rows[:0]

    def code(self, row: int) -> int:
        return int(self.codes[np.searchsorted(self.rows, row)])

    def text(self, row: int) -> str:
        return str(self.texts[self.code(row)])


_NONE_SPELT = Spelt(pl.Series(dtype=pl.String), np.empty(0, np.int64), np.empty(0, np.int64))


@dataclass(frozen=True)
class Chunk:
    """`spellings` are the texts of the spelt cells, each followed by END_OF_SPELLING. Not all need be in use."""

    forms: Records
    payload: Ints
    spellings: bytes = b""

    def __len__(self) -> int:
        return len(self.forms)

    @cached_property
    def form_counts(self) -> Ints:
        counts = np.zeros(FORM_COUNT, np.int64)
        count_forms(self.forms, counts)
        return counts

    def count(self, forms: Flags) -> int:
        return int(self.form_counts @ forms)

    def take(self, rows: Ints | slice) -> "Chunk":
        return Chunk(self.forms[rows], self.payload[rows], self.spellings)

    def trimmed(self) -> "Chunk":
        """Without the spellings that are not in use."""
        is_spelt, payload = self.forms == SPELT, self.payload.astype(np.int64)
        used, payload[is_spelt] = np.unique(payload[is_spelt], return_inverse=True)
        listed = self.spellings.split(END)
        return Chunk(self.forms.copy(), payload, b"".join(listed[code] + END for code in used.tolist()))

    def rows_with_code(self, code: int) -> Flags:
        has_code: Flags = (self.forms == SPELT) & (self.payload == code)
        return has_code

    def numbers(self) -> Floats:
        """Those that are held as numbers, and NaN for the others."""
        return numbers_in(self.forms, self.payload)

    def days(self) -> Floats:
        """Those that are held as times, and NaN for the others."""
        days = np.where(self.forms >= MOMENT, self.payload / MICROSECONDS_A_DAY, np.nan)
        return np.where(self.forms == DATE, self.payload, days)

    def spelt(self, typed: Flags = NOTHING) -> Spelt:
        """All the rows but gaps and those of the `typed` forms."""
        wanted = ~(typed | GAPS)
        forms = (self.form_counts * wanted).nonzero()[0].tolist()
        if forms in ([], [SPELT]):
            return self._spelt if forms else _NONE_SPELT
        texts = [self._spelt.texts]
        codes = self._spelt.fill(np.empty(len(self), np.int64), np.arange(len(texts[0])))
        for form in set(forms) - {SPELT}:
            of_form = self.forms == form
            payloads = pl.Series(self.payload[of_form])
            distinct = payloads.unique()
            places = payloads.replace_strict(distinct, pl.arange(len(distinct), eager=True))
            codes[of_form] = places.to_numpy() + sum(map(len, texts))
            texts.append(_texts_of(form, distinct.to_numpy()))
        rows = np.flatnonzero(wanted[self.forms])
        return Spelt(pl.concat(texts, rechunk=True), rows, codes[rows])

    def written(self) -> pl.Series:
        """Each row's text, or null."""
        spelt = self.spelt()
        places = spelt.fill(len(spelt.texts) + (self.forms == BARE_NA).astype(np.int64), np.arange(len(spelt.texts)))
        return pl.concat([spelt.texts, pl.Series([None, "NA"])]).gather(places)

    @cached_property
    def _spelt(self) -> Spelt:
        texts, rows = _split(self.spellings), np.flatnonzero(self.forms == SPELT)
        codes = self.payload if len(rows) == len(self) else self.payload[rows]
        used = np.zeros(len(texts), bool)
        used[codes] = True
        if used.all():
            return Spelt(texts, rows, codes)
        places_among_used = np.cumsum(used) - 1
        return Spelt(texts.filter(used), rows, places_among_used[codes])


@dataclass(frozen=True)
class Batched:
    """A whole column, of which one batch is in memory at a time, besides the first.

    `may_have_commas` is false only if no cell of the `others` has one, which spares a pass over them.
    """

    first: Chunk
    others: Sequence[Callable[[], Chunk]] = ()
    other_rows: int = 0
    may_have_commas: bool = False

    @property
    def rows(self) -> int:
        return len(self.first) + self.other_rows

    def __len__(self) -> int:
        return 1 + len(self.others)

    def __iter__(self) -> Iterator[tuple[int, Chunk]]:
        """Each batch, with its first row."""
        yield 0, self.first
        first_row = len(self.first)
        for load in self.others:
            yield first_row, (chunk := load())
            first_row += len(chunk)


def gaps(rows: int) -> Chunk:
    return Chunk(np.full(rows, GAP, np.uint8), np.zeros(rows, np.int64))


def join(chunks: Iterable[Chunk]) -> Chunk:
    """One after another. Their payloads may be narrower than 64 bits, as they are when stored."""
    pieces: Sequence[Chunk] = list(chunks)
    forms = np.concatenate([piece.forms for piece in pieces])
    payload = np.concatenate([piece.payload for piece in pieces], dtype=np.int64)
    start = listed = 0
    for piece in pieces:
        if piece.spellings:
            codes = payload[start : start + len(piece)]
            np.add(codes, listed, out=codes, where=piece.forms == SPELT)
            listed += count_byte(piece.spellings, END)
        start += len(piece)
    return Chunk(forms, payload, b"".join(piece.spellings for piece in pieces))


def _split(spellings: bytes) -> pl.Series:
    pieces, start = [_NONE_SPELT.texts], 0
    while start < len(spellings):
        end = spellings.index(END, min(start + _BYTES_AT_ONCE, len(spellings) - 1))
        pieces.append(pl.Series(spellings[start:end].split(END), dtype=pl.Binary).cast(pl.String))
        start = end + 1
    return pl.concat(pieces, rechunk=True) if len(pieces) > 2 else pieces[-1]


def _texts_of(form: int, payload: Ints) -> pl.Series:
    if form == FLOAT:
        return as_text(pl.Series(payload.view(np.float64)))
    if form == 0:
        return pl.Series(payload).cast(pl.String)
    if form == DATE:
        return pl.Series(payload).cast(pl.Date).cast(pl.String)
    return _decimals(payload, form) if form <= MOST_PLACES else _moments(payload, form - MOMENT)


def _decimals(payload: Ints, places: int) -> pl.Series:
    digits = pl.Series(np.abs(payload)).cast(pl.String).str.zfill(places + 1)
    signs = pl.Series(["", "-"]).gather((payload < 0).astype(np.uint32))
    return signs + digits.str.head(-places) + "." + digits.str.tail(places)


def _moments(microseconds: Ints, style: int) -> pl.Series:
    zone, style = divmod(style, form_of.WITH_Z)
    with_t, places = divmod(style, form_of.WITH_T)
    full = pl.Series(microseconds).cast(pl.Datetime("us")).dt.to_string(f"%Y-%m-%d{' T'[with_t]}%H:%M:%S%.9f")
    surplus = 9 - places if places else 10
    return (full.str.head(-surplus) if surplus else full) + ("", "Z", "+00:00")[zone]

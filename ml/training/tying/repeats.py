"""How a column's values repeat, and what that says of whether new rows will bring new ones."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ml.base.arrays import Floats, Ints
from ml.table.cells.columns import Column

# Rows with a gap aside, the commonest value may hold this share, and at least this share must repeat an earlier row.
_LARGEST_SHARE, _LEAST_REPEATED = 0.25, 0.1
FEWEST_ENTITIES = 10
_FEWEST_NAMED_ENTITIES = 5
# Rows that are drawn one by one give counts whose variance is at least their mean.
_EVEN_VARIANCE = 0.3
# With so many entities for each row of one, they were drawn first and then measured a few times.
_ENTITIES_PER_MEASUREMENT = 10
_FEWEST_PERIODS = 12
_RUNS_OF_ONE = 3
_KOLMOGOROV_99 = 1.63
_HEAD = 2000

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_INDIVIDUALS = {"patient", "subject", "participant", "respondent", "person", "individual", "member", "customer"}
_INDIVIDUALS |= {"client", "user", "account", "student", "employee", "household", "borrower", "session"}
_ID_WORDS = {"id", "no", "nr", "number", "key", "code", "name", "ref", "uuid"}
_PLACES = {"zip", "zipcode", "postcode", "postal", "plz", "city", "town", "county", "state", "province", "region"}
_PLACES |= {"country", "district", "borough", "neighborhood", "neighbourhood", "suburb", "zone"}


@dataclass(frozen=True)
class Repeats:
    """`sizes` are the rows of each of the sorted `values`."""

    column: Column
    values: Floats
    sizes: Ints

    @classmethod
    def of(cls, column: Column) -> "Repeats | None":
        """None unless the values could be those of entities."""
        head = column.values[:_HEAD]
        is_measured = np.any(head % 1 > 0)
        if column.type == "datetime" or (is_measured and len(np.unique(head)) > (1 - _LEAST_REPEATED) * len(head)):
            return None
        known = column.values[~np.isnan(column.values)]
        values, sizes = np.unique(known, return_counts=True)
        repeats = cls(column, values, sizes)
        fewest = _FEWEST_NAMED_ENTITIES if repeats.is_named_as_individual else FEWEST_ENTITIES
        if len(values) < fewest or sizes.max() > _LARGEST_SHARE * len(column.values):
            return None
        return repeats if len(known) - len(values) >= _LEAST_REPEATED * len(column.values) else None

    @cached_property
    def _words(self) -> set[str]:
        return {word.lower() for word in _WORDS.findall(self.column.name)}

    @property
    def is_named_as_individual(self) -> bool:
        """As `patient` or `customerId` is, and `customer_age` is not."""
        return bool(self._words & _INDIVIDUALS) and self._words <= _INDIVIDUALS | _ID_WORDS

    @property
    def is_even(self) -> bool:
        return bool(self.sizes.var() < _EVEN_VARIANCE * (self.sizes.mean() - 1))

    @property
    def is_of_individuals(self) -> bool:
        """Whether new rows will surely bring new values."""
        is_measured_again = self.is_even and len(self.sizes) >= _ENTITIES_PER_MEASUREMENT * self.sizes.mean()
        return self.is_named_as_individual or (is_measured_again and self.are_labels and not self.is_named_as_place)

    @property
    def is_named_as_place(self) -> bool:
        return bool(self._words & _PLACES)

    @property
    def is_drawn_from_few(self) -> bool:
        """Whether a few values turn up here and there in the file, as an ordinary category's do."""
        changes = np.count_nonzero(self.column.values[1:] != self.column.values[:-1])
        is_scattered = changes > _RUNS_OF_ONE * len(self.sizes)
        return bool(is_scattered and not self.is_even and len(self.sizes) < self.sizes.mean())

    def is_series_over(self, dates: Column) -> bool:
        """Whether each value has a row at most dates, as a shop has its weekly sales. It will have later ones too."""
        periods = len(np.unique(dates.values))
        return periods >= _FEWEST_PERIODS and bool(np.median(self.sizes) >= periods / 2)

    @property
    def are_labels(self) -> bool:
        """Whether the values only name things. An age can tell patients apart too, and still is a measurement."""
        if self.column.type == "categorical" or self.is_named_as_individual or self._words & _ID_WORDS:
            return True
        least, most = self.values[0], self.values[-1]
        if least < 0 or np.any(self.values % 1):
            return False
        are_years = least >= 1900 and most <= 2100
        return bool((least <= 1 or least >= 100) and not are_years and self._is_spread_evenly())

    def _is_spread_evenly(self) -> bool:
        """Ids are dealt out evenly over their range, and measurements crowd somewhere. By Kolmogorov's distance."""
        shares = self.sizes / self.sizes.sum()
        places = (self.values - self.values[0]) / np.ptp(self.values)
        distance = np.abs(np.cumsum(shares) - shares / 2 - places).max()
        return bool(distance < _KOLMOGOROV_99 * np.linalg.norm(shares))


def entities_of(column: Column) -> Ints:
    """A number for each row. A row with a gap is an entity of its own."""
    return np.asarray(np.unique(column.values, return_inverse=True, equal_nan=False)[1], np.int64)

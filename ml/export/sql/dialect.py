"""What each database needs said in its own way."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Literal

from ml.export.sql.expressions import grouped

DialectName = Literal["sqlite", "postgresql"]

MOST_CHARACTERS = 16_000_000


class Dialect(ABC):
    """A row's answer is packed into one value, so that the query adds no column but the answer's own."""

    title: str
    most_columns: int
    # Keeps the planner from copying a step's expressions into each place that uses them.
    fence: str
    booleans: tuple[str, str]
    least_product: float
    _greatest: str

    def greatest(self, parts: Sequence[str]) -> str:
        return grouped(parts, lambda group: f"{self._greatest}({', '.join(group)})")

    def text(self, value: str) -> str:
        return "'" + value.replace("'", "''") + "'"

    @abstractmethod
    def number(self, value: float) -> str:
        """A literal for exactly this double."""

    @abstractmethod
    def column_key(self, name: str) -> bytes:
        """What two names have in common if the database takes them for one."""

    @abstractmethod
    def read_number(self, cell: str) -> str: ...

    @abstractmethod
    def read_text(self, cell: str, boolean: bool) -> str: ...

    @abstractmethod
    def read_microseconds(self, cell: str, time_of_day: bool) -> str: ...

    @abstractmethod
    def meaning(self, text: str) -> str:
        """The number that a text spells, unless it is padded with zeros."""

    @abstractmethod
    def standardised(self, value: str, mean: float, inverse_scale: float) -> str: ...

    @abstractmethod
    def combination(self, terms: Sequence[tuple[float, str]]) -> str:
        """The sum of the products, or NULL where that is not a number."""

    @abstractmethod
    def packed(self, parts: Sequence[str]) -> str: ...

    @abstractmethod
    def packed_constants(self, values: Sequence[float]) -> str: ...

    @abstractmethod
    def unpacked(self, position: int) -> str: ...

    @abstractmethod
    def for_each_row(self, query: str) -> str:
        """A join that makes the query's one value `answer.value`."""

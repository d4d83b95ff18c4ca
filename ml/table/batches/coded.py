"""A column that holds each different cell once."""

from collections.abc import Iterator, Sequence
from typing import Any

from ml.base.arrays import Ints


class Coded(Sequence[Any]):
    """`places` says for each row which of the `cells` it has."""

    def __init__(self, cells: list[Any], places: Ints) -> None:
        self.cells, self.places = cells, places

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: Any) -> Any:
        return Coded(self.cells, self.places[rows]) if isinstance(rows, slice) else self.cells[self.places[rows]]

    def __iter__(self) -> Iterator[Any]:
        return map(self.cells.__getitem__, self.places.tolist())

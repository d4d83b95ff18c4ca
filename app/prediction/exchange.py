"""What a protocol must do to use the one prediction path: read a request, and write its answer."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

from app.prediction.schemas import PredictOptions
from app.registry.cache import Loaded
from ml.arrays import Floats
from ml.messages import Notice
from ml.table.compression import GZIP, gunzip, inflate
from ml.table.options import ReadLimits

Headers = list[tuple[bytes, bytes]]
JSON = (b"content-type", b"application/json")

# Up to this size the work mostly holds the GIL, so another thread would free the event loop of little.
INLINE_BYTES = 500_000


class Result(NamedTuple):
    loaded: Loaded
    id: str
    matrix: Floats
    outputs: Floats
    warnings: list[Notice]


class Exchange(ABC):
    """One request. `by_position` is set once it turns out that its rows have no names."""

    by_position = False

    def __init__(self, options: PredictOptions, headers: dict[bytes, bytes], body: bytes, limits: ReadLimits) -> None:
        self.options, self.headers, self.body, self.limits = options, headers, body, limits
        self.warnings: list[Notice] = []
        # Whether the event loop can do the work itself.
        self.is_quick = len(body) < INLINE_BYTES and body.startswith(b"{")

    def unzipped(self) -> bytes:
        if self.body.startswith(GZIP):
            return gunzip(self.body, self.limits.unzipped_bytes)
        if self.headers.get(b"content-encoding") == b"deflate":
            return inflate(self.body, self.limits.unzipped_bytes)
        return self.body

    @abstractmethod
    def decode(self, loaded: Loaded, order: Sequence[str]) -> Floats:
        """The matrix for this version. `order` names the values of rows that come without names."""

    @abstractmethod
    def encode(self, result: Result) -> tuple[Headers, bytes]: ...

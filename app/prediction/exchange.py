"""What a protocol must do to use the one prediction path: read a request, and write its answer."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from app.prediction.schemas import PredictOptions
from app.registry.loading import Loaded
from ml.base.arrays import Floats
from ml.base.json_pieces import dump_json, json_pieces
from ml.base.messages import Notice
from ml.table.batches.json_batch import BatchDecoder
from ml.table.batches.row_ids import RowIds
from ml.table.formats.options import ReadLimits

Headers = list[tuple[bytes, bytes]]
# A long answer is made as it is sent. Whatever can be refused has been by then.
Body = bytes | Iterator[bytes | memoryview]
JSON = (b"content-type", b"application/json")

# JSON of this size is read in a few milliseconds, whatever it holds.
SMALL_BYTES = 1 << 16
# So is this much, as a rule.
QUICK_BYTES = 500_000


class Result(NamedTuple):
    """`is_long` if writing the answer in one call would hold the GIL for long."""

    loaded: Loaded
    id: str
    matrix: Floats
    outputs: Floats
    warnings: list[Notice]
    is_long: bool

    def json(self, document: object) -> Body:
        return json_pieces(document) if self.is_long else dump_json(document)


class Exchange(ABC):
    """One request. It may be sent to a child process to decode its body, so it keeps nothing large of that.

    `by_position` is set once it turns out that its rows have no names. `row_ids` is there if the log keeps ids.
    """

    by_position = False
    row_ids: RowIds | None = None

    def __init__(self, options: PredictOptions, headers: dict[bytes, bytes], limits: ReadLimits) -> None:
        self.options, self.headers, self.limits = options, headers, limits
        self.warnings: list[Notice] = []

    @property
    def answers_with_table(self) -> bool:
        return False

    @abstractmethod
    def is_json(self, body: bytes) -> bool:
        """Whether it is the protocol's own JSON, and nothing else."""

    def is_file(self, body: bytes) -> bool:
        return False

    @abstractmethod
    def decode_in_place(self, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats | None:
        """The matrix of a body whose rows need no parser, being binary or regular; None for any other.

        Its InputError may be worded roughly, since `decode` then meets the fault again.
        """

    @abstractmethod
    def decode(self, body: bytes, decoder: BatchDecoder, order: Sequence[str]) -> Floats:
        """The matrix of an unzipped body. `order` names the values of rows that come without names."""

    @abstractmethod
    def encode(self, result: Result) -> tuple[Headers, Body]: ...

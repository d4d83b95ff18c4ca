"""The plain dicts within requests and results."""

from typing import Any, Literal, NotRequired, TypedDict

Label = str | int | float | bool
Ref = int | str
Task = Literal["classification", "regression"]


class Remedy(TypedDict):
    """An option that would settle it, as the API names it. `value` is None if only the caller can know it."""

    option: str
    value: str | int | float | bool | None


class Advised(TypedDict, total=False):
    """`cause` is the message without its sentence about the `remedies`."""

    remedies: list[Remedy]
    cause: str


class Notice(Advised):
    """`rows` are the first few of `count`."""

    code: str
    message: str
    column: NotRequired[str]
    rows: NotRequired[list[int]]
    count: NotRequired[int]


def distinct(warnings: list[Notice]) -> list[Notice]:
    return list({warning["message"]: warning for warning in warnings}.values())


class Fault(Advised):
    message: str
    row: NotRequired[int]
    line: NotRequired[int]
    column: NotRequired[str]


class Problem(Advised):
    type: str
    title: str
    status: int
    code: str
    detail: str
    errors: NotRequired[list[Fault]]


class WordWeight(TypedDict):
    word: str
    weight: float


class Explanation(TypedDict):
    base: float
    contributions: dict[str, float]
    path: list[str]
    words: NotRequired[dict[str, list[WordWeight]]]


class Reason(TypedDict):
    feature: str
    contribution: float
    text: str


class Piece(TypedDict):
    """One request of a batch: the prediction's id, and the rows from `start` up to `stop`."""

    id: str
    start: int
    stop: int


class Canary(TypedDict):
    version: int
    share: float


class Feature(TypedDict):
    name: str
    type: Literal["numeric", "categorical", "datetime", "text"]


class Shift(TypedDict):
    name: str
    psi: float | None
    drifted: bool
    bins: list[dict[str, Any]]


class ReadOptions(TypedDict, total=False):
    """What overrules how a file is read."""

    sheet: str | int
    header: bool
    first_row: int
    last_row: int
    orient: Literal["columns", "index"]
    encoding: str
    delimiter: str
    decimal: Literal[".", ","]
    date_order: Literal["dmy", "mdy", "ymd"]
    totals: Literal["keep", "drop"]
    categorical: list[str]
    numeric: list[str]
    text: list[str]
    missing: list[str]


class TrainingOptions(TypedDict, total=False):
    """The optional fields of a training request."""

    algorithm: str
    readable: bool
    params: dict[str, Any]
    features: list[str]
    ignore: list[str]
    task: Task
    weight: str
    positive_class: Label
    calendar: bool
    seed: int
    evaluation: dict[str, Any]
    class_weight: Literal["balanced"] | dict[Any, float]
    oversample: bool
    calibration: Literal["platt", "binning", "isotonic"]
    threshold: float | Literal["f1", "youden"] | dict[str, float]

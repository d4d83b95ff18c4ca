"""The formats that several kinds have. A kind gives only the part that computes its outputs."""

from collections.abc import Callable

from ml.export.sql.query import MOST_CLASSES, SqlOptions
from ml.models.kind import Export, Outline, lazily
from ml.models.model import Model

_to_onnx = lazily("ml.export.onnx.model:to_onnx")


def onnx_export(outputs: str) -> Export:
    """`outputs` names a function, as `module:name`, so that the onnx library is loaded only for an export."""
    return Export(
        lambda model, outline, options: _to_onnx(model, lazily(outputs)),
        if_absent="This kind of model cannot be exported as ONNX.",
        extension="onnx",
        media_type="application/octet-stream",
    )


def sql_export(write: Callable[[Model, SqlOptions], str], fits: Callable[[Outline], bool]) -> Export:
    return Export(
        lambda model, outline, options: write(model, options),
        SqlOptions,
        lambda outline: outline.classes <= MOST_CLASSES and fits(outline),
        if_absent="This kind of model cannot be exported as SQL.",
        extension="sql",
        media_type="application/sql",
    )

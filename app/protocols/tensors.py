"""The tensors of the Open Inference Protocol, in JSON and in binary."""

import math
import struct
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import Any, Literal, NotRequired

import numpy as np
from pydantic import ConfigDict, NonNegativeInt, with_config
from typing_extensions import TypedDict

from ml.base.arrays import Records
from ml.base.messages import InputError, counted, quote
from ml.features.labels import Label
from ml.table.batches.coded import Coded
from ml.table.batches.json_bulk import Scanned

FlatValues = Records | Coded | list[Any]
Datatype = Literal[
    "BOOL", "UINT8", "UINT16", "UINT32", "UINT64", "INT8", "INT16", "INT32", "INT64", "FP16", "FP32", "FP64", "BYTES"
]
_DTYPES = {
    "BOOL": np.dtype("?"),
    **{
        f"{name}{bits}": np.dtype(f"<{kind}{bits // 8}")
        for name, kind in (("UINT", "u"), ("INT", "i"))
        for bits in (8, 16, 32, 64)
    },
    **{f"FP{bits}": np.dtype(f"<f{bits // 8}") for bits in (16, 32, 64)},
}
_LENGTH = struct.Struct("<I")


@with_config(ConfigDict(strict=True))
class TensorParameters(TypedDict, total=False):
    binary_data_size: NonNegativeInt
    binary_data: bool
    classification: int


@with_config(ConfigDict(strict=True))
class Tensor(TypedDict):
    """`data` is flat or nested by rows. It is absent where the values follow the JSON in binary."""

    name: str
    shape: list[NonNegativeInt]
    datatype: Datatype
    parameters: NotRequired[TensorParameters | None]
    data: NotRequired[Any]


def read_values(tensors: Sequence[Tensor], binary: memoryview) -> Iterator[FlatValues]:
    """Each tensor's values, flat: an array, or cells that are still to be checked."""
    for tensor in tensors:
        count, size = math.prod(tensor["shape"]), (tensor.get("parameters") or {}).get("binary_data_size")
        if size is None:
            values: FlatValues = _flat(tensor)
        elif size > len(binary):
            raise bad_tensor(tensor, "has less binary data than it declares. Check Inference-Header-Content-Length.")
        else:
            values, binary = _unpacked(tensor, binary[:size], count), binary[size:]
        if len(values) != count:
            raise bad_tensor(
                tensor, f"has {counted(len(values), 'value')}, but its shape holds {count:,}. Mend either."
            )
        yield values
    if len(binary):
        raise InputError("invalid_tensor", "There is more binary data than the inputs declare. Mend binary_data_size.")


def _flat(tensor: Tensor) -> FlatValues:
    data, row_shape = tensor.get("data"), tensor["shape"][1:] or [1]
    if isinstance(data, np.ndarray | Coded):
        return data
    if isinstance(data, Scanned) and not (data.names or data.worded) and [data.numbers.shape[1]] == row_shape:
        return data.numbers.ravel()
    if type(data) is not list:
        raise bad_tensor(tensor, "has no data. Send a list, or binary data with its binary_data_size.")
    if not data or type(data[0]) is not list:
        return data
    if set(map(type, data)) != {list} or set(map(len, data)) != set(row_shape):
        raise bad_tensor(tensor, "has rows that do not fit its shape. Give each row a value for each column.")
    return list(chain.from_iterable(data))


def _unpacked(tensor: Tensor, raw: memoryview, count: int) -> FlatValues:
    if (dtype := _DTYPES.get(tensor["datatype"])) is not None:
        if len(raw) % dtype.itemsize:
            raise bad_tensor(tensor, f"has a binary_data_size that does not fit {tensor['datatype']}. Mend either.")
        return np.frombuffer(raw, dtype)
    texts, start = list[str](), 0
    try:
        while start < len(raw) and len(texts) <= count:
            end = start + _LENGTH.size + _LENGTH.unpack_from(raw, start)[0]
            texts.append(str(raw[start + _LENGTH.size : end], "utf-8"))
            start = end
    except (struct.error, UnicodeDecodeError):
        start = math.inf  # type: ignore[assignment]
    if start > len(raw):
        raise bad_tensor(tensor, "is not valid BYTES. Send each element as a little-endian uint32 length and UTF-8.")
    return texts


def bad_tensor(tensor: Tensor, fault: str) -> InputError:
    return InputError("invalid_tensor", f"The input {quote(tensor['name'])} {fault}")


def label_type(classes: Sequence[Label]) -> Datatype:
    types: dict[type, Datatype] = {bool: "BOOL", int: "INT64", float: "FP64", str: "BYTES"}
    return types[type(classes[0])] if classes else "FP64"


def pack_labels(classes: Sequence[Label], decisions: Records) -> bytes:
    if (dtype := _DTYPES.get(label_type(classes))) is not None:
        return np.array(classes, dtype)[decisions].tobytes()
    packed = [_LENGTH.pack(len(text)) + text for text in (str(label).encode() for label in classes)]
    return b"".join([packed[decision] for decision in decisions.tolist()])

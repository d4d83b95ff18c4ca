"""Building an ONNX graph, one operator at a time."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper

from ml.base.messages import InputError

ML = "ai.onnx.ml"
DOUBLE, INT64, INT32, BOOL = TensorProto.DOUBLE, TensorProto.INT64, TensorProto.INT32, TensorProto.BOOL
# A protocol buffer holds 2 GiB, and TreeEnsemble's attributes need their part.
_MOST_BYTES = 1_200_000_000


def tensor(name: str, kind: int, *shape: str | int | None) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, shape)


class Graph:
    """A text is the name of a value, and anything else is a constant. Names are made so as to avoid those `taken`."""

    def __init__(self, taken: Sequence[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        avoided = set(taken)
        self._names = (name for number in itertools.count() if (name := f"_{number}") not in avoided)
        self._bytes = 0

    def name(self) -> str:
        return next(self._names)

    def reserve(self, size: int) -> None:
        self._bytes += size
        if self._bytes > _MOST_BYTES:
            raise InputError(
                "export_too_large", "The model is too large for ONNX. Export json, or train a smaller one."
            )

    def constant(self, value: ArrayLike) -> str:
        array, name = np.asarray(value), self.name()
        self.reserve(array.nbytes)
        self.constants.append(numpy_helper.from_array(array, name))
        return name

    def __call__(self, operator: str, *inputs: ArrayLike, **attributes: Any) -> str:
        output = self.name()
        self.add(operator, inputs, [output], **attributes)
        return output

    def add(self, operator: str, inputs: Sequence[ArrayLike], outputs: Sequence[str], **attributes: Any) -> None:
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.nodes.append(helper.make_node(operator, names, outputs, **attributes))

    def filled(self, shape: str, value: float) -> str:
        return self("ConstantOfShape", shape, value=numpy_helper.from_array(np.array([value])))

    def sum_in_order(self, values: str, axis: int) -> str:
        """ReduceSum adds in any order, and so rounds in its own way. The axis is kept."""
        return self("Gather", self("CumSum", values, axis), [-1], axis=axis)

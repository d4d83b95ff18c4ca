"""A frame's strings, where it holds them as Arrow does. Making an object of each would cost more than the request."""

from array import array
from collections.abc import Sequence
from typing import Any


class HeldTexts:
    """`values` is a polars series, or pyarrow's array from a pandas series."""

    def __init__(self, values: Any) -> None:
        self._values, self._is_polars = values, hasattr(values, "str")

    @classmethod
    def of(cls, series: Any) -> "HeldTexts | None":
        """None for any other column."""
        dtype = getattr(series, "dtype", None)
        if hasattr(type(series), "null_count"):
            return cls(series.cast(str)) if str(dtype).startswith(("String", "Categorical", "Enum")) else None
        if hasattr(dtype, "categories") and _is_in_pyarrow(levels := series.cat.categories.dtype):
            return cls.of(series.astype(levels))
        return cls(series.array.__arrow_array__()) if _is_in_pyarrow(dtype) else None

    def __len__(self) -> int:
        return len(self._values)

    def __getitem__(self, rows: slice) -> "HeldTexts":
        return HeldTexts(self._values[rows])

    def cells(self) -> list[str | None]:
        cells: list[str | None] = self._values.to_list() if self._is_polars else self._values.to_pylist()
        return cells

    def buffers(self) -> Sequence[Any]:
        """The 64-bit offsets and the bytes. A missing text is empty."""
        texts = self._values.fill_null("")
        if self._is_polars:
            ends = texts.str.len_bytes().cast(int).cum_sum()
            return array("q", [0, *ends.to_list()]), texts.str.join("").item().encode()
        _, offsets, content = texts.cast("large_string").combine_chunks().buffers()
        return offsets, content


def _is_in_pyarrow(dtype: Any) -> bool:
    """Whether it is pandas's type of string, with that storage."""
    return getattr(dtype, "storage", None) == "pyarrow" and dtype.name in ("str", "string")

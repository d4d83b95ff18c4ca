"""The setting `monotone`, which several algorithms have."""

from typing import Literal, Self

from ml.base.messages import InputError, advise, quote, unknown_column
from ml.features.schema import Schema
from ml.models.params import Params, Shape


class MonotoneParams(Params):
    monotone: dict[str, Literal["increasing", "decreasing"]] | None = None
    """The only way in which the value, or the positive class's probability, may move as a feature rises:
    `{"income": "decreasing"}`."""

    def filled(self, shape: Shape) -> Self:
        named = self.monotone or {}
        if unknown := named.keys() - set(shape.features):
            raise unknown_column(min(unknown), "monotone", shape.features, "feature")
        if named and shape.classes > 2:
            raise _take_out("monotone", f"monotone needs a number or two classes, and there are {shape.classes:,}.")
        for feature in shape.inputs:
            if feature.name in named and feature.type not in ("numeric", "datetime"):
                raise _take_out("monotone", f"monotone names {quote(feature.name)}, whose values have no order.")
        return self

    def narrowed(self, features: list[str]) -> Self:
        left = {name: way for name, way in (self.monotone or {}).items() if name in features}
        return self.model_copy(update={"monotone": left or None})

    def signs(self, terms: Schema) -> dict[int, float]:
        named = (self.monotone or {}).items()
        return {
            terms.positions[name]: 1.0 if way == "increasing" else -1.0 for name, way in named if name in terms.names
        }


def _take_out(setting: str, cause: str) -> InputError:
    return InputError("invalid_params", cause, advice=advise("Take it out.", **{f"params.{setting}": None}))

"""Numbers and labels as a picture shows them."""

import math
from collections.abc import Sequence

from ml.base.digits import thousands
from ml.base.messages import InputError
from ml.features.labels import Label, label_feature
from ml.features.schema import Feature


def figure(value: float, digits: int = 4) -> str:
    """So many significant digits, but all those before the point."""
    commas = thousands(value)
    if 10 ** (digits - 1) <= abs(value) < 1e13:
        return typeset(f"{value:{commas}.0f}")
    # Adding 0 takes the sign off a negative zero.
    return typeset(f"{value + 0.0:{commas}.{digits}g}")


def typeset(number: str) -> str:
    """With a true minus sign, and no plus in its exponent."""
    return number.replace("e+", "e").replace("-", "−")


def value_of(feature: Feature, value: float, digits: int = 4) -> str:
    if math.isnan(value):
        return "(missing)"
    shown = feature.show(value)
    return shown if isinstance(shown, str) else figure(shown, digits)


def percent(share: float) -> str:
    """Never 0% or 100% for what is only nearly so."""
    if 0 < share < 0.005:
        return "<1%"
    if 0.995 <= share < 1 - 1e-12:
        return ">99%"
    return f"{share:.0%}"


def class_names(classes: Sequence[Label]) -> tuple[str, ...]:
    return label_feature("", classes).levels


def not_applicable(detail: str) -> InputError:
    return InputError("plot_not_applicable", detail)


def not_in_file(what: str) -> InputError:
    return not_applicable(
        f"This version was imported from a file that holds no {what}. Train a version here to see this plot."
    )

"""The values that a feature had in training, and how far beyond them a value is no surprise."""

import sys
from dataclasses import dataclass

from ml.base.arrays import Flags, Floats


@dataclass(frozen=True)
class Range:
    """With `missing_outside`, training had wild cells, and a value beyond the limits is missing as they were."""

    least: float
    greatest: float
    lower_limit: float
    upper_limit: float
    missing_outside: bool = False

    @classmethod
    def around(cls, least: float, greatest: float, below: float, above: float, missing_outside: bool) -> "Range":
        """With these margins, and limits that stay finite."""
        largest = sys.float_info.max
        return cls(least, greatest, max(least - below, -largest), min(greatest + above, largest), missing_outside)

    def outside(self, values: Floats) -> Flags:
        return (values < self.lower_limit) | (values > self.upper_limit)

    def including(self, least: float, greatest: float, missing_outside: bool) -> "Range":
        """Each margin stays as wide, and at least as wide as the values' span."""
        least, greatest = min(least, self.least), max(greatest, self.greatest)
        below = max(self.least - self.lower_limit, greatest - least)
        above = max(self.upper_limit - self.greatest, greatest - least)
        return self.around(least, greatest, below, above, self.missing_outside or missing_outside)

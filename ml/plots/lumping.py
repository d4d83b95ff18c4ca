"""Making room on an axis by showing all but a few names as one."""

from collections.abc import Sequence

import numpy as np

from ml.base.arrays import Floats, Ints


def lumped(names: Sequence[str], prominence: Floats | Ints, most: int) -> tuple[Ints, list[str]]:
    """Each name's new place, and the names of the places: the `most` prominent in their order, then the others."""
    kept = np.sort(np.argsort(-prominence, kind="stable")[:most])
    places = np.full(len(names), len(kept))
    places[kept] = np.arange(len(kept))
    shown = [names[index] for index in kept]
    if len(kept) < len(names):
        shown.append(f"{len(names) - len(kept):,} others")
    return places, shown

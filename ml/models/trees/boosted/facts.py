"""What a version shows of boosted trees."""

import numpy as np
from typing_extensions import TypedDict

from ml.models.trees.boosted.model import BoostedModel
from ml.models.trees.facts import Size, SizeFacts


class Boosting(TypedDict):
    """`cut_short` says that it was still improving when it met a limit. An imported model has only its `trees`."""

    trees: int
    learning_rate: float | None
    cut_short: bool | None


class BoostedFacts(SizeFacts):
    boosting: Boosting | None = None


def facts_of(model: BoostedModel, learning_rate: float | None = None, cut_short: bool | None = None) -> BoostedFacts:
    grove = model.grove
    return BoostedFacts(
        size=Size(nodes=len(grove.feature), leaves=len(grove.leaf_weights), depth=int(np.max(grove.depths))),
        boosting=Boosting(trees=len(grove.sizes), learning_rate=learning_rate, cut_short=cut_short),
    )

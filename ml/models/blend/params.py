"""A blend's settings, and what a version shows of it."""

from ml.models.additive import facts as additive_facts
from ml.models.additive.facts import Extent
from ml.models.blend.model import BlendModel
from ml.models.monotone import MonotoneParams
from ml.models.trees.boosted import facts as boosted_facts
from ml.models.trees.boosted.facts import BoostedFacts


class BlendParams(MonotoneParams):
    """Both of its models otherwise have their defaults."""


class BlendFacts(BoostedFacts):
    extent: Extent | None = None


def facts_of(model: BlendModel) -> BlendFacts:
    return BlendFacts(
        **dict(boosted_facts.facts_of(model.boosted)), extent=additive_facts.facts_of(model.additive).extent
    )

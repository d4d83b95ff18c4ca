"""What a version shows of a blend."""

from ml.models.additive import facts as additive_facts
from ml.models.additive.facts import Extent
from ml.models.blend.model import BlendModel
from ml.models.trees.boosted import facts as boosted_facts
from ml.models.trees.boosted.facts import BoostedFacts


class BlendFacts(BoostedFacts):
    extent: Extent | None = None


def facts_of(model: BlendModel) -> BlendFacts:
    of_trees = boosted_facts.facts_of(model.boosted)
    return BlendFacts(**dict(of_trees), extent=additive_facts.facts_of(model.additive).extent)

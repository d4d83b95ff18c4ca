"""One line of one table, with the words that any plot of it needs."""

from dataclasses import dataclass

from ml.base.arrays import Floats
from ml.features.schema import Feature
from ml.models.additive.model import Support
from ml.models.model import Model
from ml.models.tables import Table
from ml.plots.wording import class_names

# In standard errors.
BAND = 1.96


@dataclass(frozen=True)
class Subject:
    model: Model
    table: Table
    support: Support
    line: int
    subtitle: str

    @property
    def features(self) -> list[Feature]:
        return [self.model.terms.schema.features[term] for term in self.table.terms]

    @property
    def values(self) -> Floats:
        return self.table.values[..., self.line]

    @property
    def title(self) -> str:
        first, *second = (feature.name for feature in self.features)
        return f"Joint effect of {first} and {second[0]}" if second else f"Effect of {first} on {self.model.target}"

    @property
    def unit(self) -> str:
        """What the values are."""
        names = class_names(self.model.classes)
        if self.model.predictor.scale:
            return f"Points (more make {names[1]} less likely)"
        if len(names) > 2:
            return f"Added to the score of {names[self.line]}"
        return f"Added to the log-odds of {names[1]}" if names else f"Added to {self.model.target}"

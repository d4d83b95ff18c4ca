"""The first step of training: the rows and columns to learn from, and the recipes to try on them."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace

from ml.base.messages import Notice
from ml.features.labels import Label
from ml.features.ranges import Range
from ml.features.schema import Feature
from ml.models.params import Shape
from ml.table.cells.columns import Table
from ml.training.candidates import candidates
from ml.training.codes import with_codes, with_codes_like
from ml.training.examples import Examples
from ml.training.gathering import gather, gather_unseen
from ml.training.options import TrainingOptions
from ml.training.pipeline import Recipe
from ml.training.plan import no_usable_feature
from ml.training.rounding import without_rounding
from ml.training.screening import screen
from ml.training.target import check_classes
from ml.training.twins import unfold_counts
from ml.training.tying.tie import Tied, tie
from ml.training.wild import check_wild_target, tamed
from ml.training.words import with_words


@dataclass(frozen=True)
class Prepared:
    tied: Tied
    # The usable rows of the table. A table of counts has more examples than that.
    rows: int
    features: list[Feature]
    empty_or_constant: list[str]
    validation: Examples | None
    recipes: list[Recipe]
    seconds: float

    @property
    def is_unfolded(self) -> bool:
        return len(self.tied.examples.target) > self.rows


def prepare(
    table: Table, request: TrainingOptions, inherited: Sequence[Label], validation: Table | None, notices: list[Notice]
) -> Prepared:
    started = time.perf_counter()
    table = with_codes(table, request, notices)
    gathered = check_wild_target(gather(table, request, inherited, notices), table[request.target], notices)
    gathered, ranges = tamed(_without_rounding(gathered), table, notices)
    rows, classes = len(gathered.target), gathered.classes
    screened = screen(gathered.only(request.features or []).features)
    notices += screened.notices
    if not screened.features:
        raise no_usable_feature()
    check_classes(request, classes)
    # Every model is scored on all the rows, so there is no use in fitting one that cannot be.
    gathered.require_room_for_outputs(rows)

    names = [feature.name for feature in screened.features]
    split_texts = {name: with_words(gathered.features[name]) for name in names}
    unfolded = unfold_counts(replace(gathered, features=gathered.features | split_texts), names)
    preparing = time.perf_counter() - started
    tied = tie(unfolded.only(names), unfolded.features, request, rows, notices)
    kept = [feature for feature in screened.features if feature.name in tied.examples.features]
    features = [_with_range(feature, ranges.get(feature.name), request) for feature in kept]
    validation = validation and with_codes_like(validation, features)
    unseen = gather_unseen(validation, request.target, request.weight, classes, notices) if validation else None
    shape = Shape(unfolded.task, len(unfolded.target), list(tied.examples.features), features, len(classes))
    recipes = [Recipe(*candidate, request, unseen) for candidate in candidates(request, shape)]
    return Prepared(tied, rows, features, screened.empty_or_constant, unseen, recipes, preparing)


def _with_range(feature: Feature, span: Range | None, request: TrainingOptions) -> Feature:
    """A far value that counted as missing would break a monotone order."""
    if span and feature.name in request.ordered_features:
        span = replace(span, missing_outside=False)
    return replace(feature, range=span)


def _without_rounding(examples: Examples) -> Examples:
    return replace(examples, features={name: without_rounding(column) for name, column in examples.features.items()})

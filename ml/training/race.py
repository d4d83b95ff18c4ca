"""Predicting the held-out rows with every recipe that stands a chance. A cheap heat finds those that do not."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from ml.base.arrays import Floats
from ml.base.memory import each_that_fits
from ml.base.messages import InputError, Notice, notice
from ml.models.decision import decide
from ml.models.problem import Progress, stage
from ml.training.contest import Contest
from ml.training.held_out import HeldOut
from ml.training.pipeline import Recipe, predict_fold, predict_held_out
from ml.training.sampling import sampled_rows
from ml.training.split import Split

# The heat is the last fold. From twice this many rows on, it is a sample: of this size, or this share if that is more.
_SAMPLED_ROWS, _SAMPLED_SHARE = 4000, 0.05
_FEWEST_TESTED_ROWS = 50
_HEAT_SHARE_OF_WORK = 0.25
_LEAST_CHANCE = 1e-300


@dataclass
class Field:
    """The recipes that went the whole way with their predictions, and those that the heat dropped with theirs there."""

    entered: list[Recipe] = field(default_factory=list)
    held: list[HeldOut] = field(default_factory=list)
    dropped: list[tuple[Recipe, HeldOut]] = field(default_factory=list)

    def add(self, recipe: Recipe, held: HeldOut) -> None:
        self.entered.append(recipe)
        self.held.append(held)


def race(recipes: list[Recipe], split: Split, progress: Progress, notices: list[Notice]) -> Field:
    """If no recipe could be fitted, the last refusal is raised."""
    names = {recipe.name for recipe in recipes}
    means = [recipe for recipe in recipes if _follows_from(recipe, names)]
    runners, found = [recipe for recipe in recipes if recipe not in means], Field()
    heat, is_whole_fold = _heat(runners, split)
    hopeless = _hopeless(runners, heat, split)
    done = _HEAT_SHARE_OF_WORK if heat else 0.0
    progress(done)
    marks = np.linspace(done, 1.0, len(runners) - len(hopeless) + 1).tolist() + [1.0] * len(hopeless)

    # The hopeless come last, and run only if all the others are refused.
    order = sorted(runners, key=lambda recipe: recipe.name in hopeless)
    for place, recipe in enumerate(order):
        if recipe.name in hopeless and found.entered:
            found.dropped.append((recipe, heat[recipe.name]))
            continue
        own_progress = stage(progress, marks[place], marks[place + 1])
        last_fold = heat.get(recipe.name) if is_whole_fold else None
        try:
            found.add(recipe, predict_held_out(recipe, split.examples, split.folds, own_progress, last_fold))
        except InputError as refusal:
            if not found.entered and recipe is order[-1]:
                raise
            notices.append(passed_over(recipe, refusal))

    held_by_name = {recipe.name: held for recipe, held in zip(found.entered, found.held, strict=True)}
    for recipe in means:
        if _follows_from(recipe, set(held_by_name)):
            found.add(recipe, _mean([held_by_name[name] for name in recipe.algorithm.mean_of], recipe))
    return found


def passed_over(recipe: Recipe, refusal: InputError) -> Notice:
    opening = f"{recipe.name} was passed over."
    skipped = notice("candidate_skipped", f"{opening} {refusal.detail}")
    if refusal.advised:
        skipped["cause"], skipped["remedies"] = f"{opening} {refusal.advised['cause']}", refusal.advised["remedies"]
    return skipped


def _heat(recipes: list[Recipe], split: Split) -> tuple[dict[str, HeldOut], bool]:
    """Each recipe's predictions, unless it was refused; and whether they are those of the last fold."""
    examples, tested = split.examples, split.folds[-1]
    learned = np.flatnonzero(examples.ties.learnable(tested, len(examples.target)))
    is_whole_fold = len(learned) < 2 * _SAMPLED_ROWS
    if len(recipes) < 2 or len(tested) < _FEWEST_TESTED_ROWS:
        return {}, False
    if not is_whole_fold:
        size, seed = max(_SAMPLED_ROWS, round(_SAMPLED_SHARE * len(learned))), recipes[0].request.seed
        learned = learned[sampled_rows(len(learned), size, seed)]
        tested = np.sort(tested[sampled_rows(len(tested), size, seed)])

    def run(recipe: Recipe) -> HeldOut | None:
        try:
            return predict_fold(recipe, examples, learned, tested)
        except InputError:
            # The folds will refuse it again, and say why.
            return None

    results = zip(recipes, each_that_fits(run, recipes, parallel=True), strict=True)
    return {recipe.name: held for recipe, held in results if held}, is_whole_fold


def _hopeless(recipes: list[Recipe], heat: dict[str, HeldOut], split: Split) -> set[str]:
    judged = [recipe for recipe in recipes if recipe.name in heat]
    if not judged:
        return set()
    contest = Contest(judged, [heat[recipe.name] for recipe in judged], split.examples)
    return {judged[index].name for index in contest.hopeless()}


def _follows_from(recipe: Recipe, names: set[str]) -> bool:
    """Whether its predictions can be worked out from those of these algorithms. Tuning would come in between."""
    parts = recipe.algorithm.mean_of
    return bool(parts) and names.issuperset(parts) and not recipe.request.is_tuned


def _mean(parts: Sequence[HeldOut], recipe: Recipe) -> HeldOut:
    first = parts[0]
    outputs = _mean_of_scores(np.array([part.outputs for part in parts]))
    threshold = recipe.request.fixed_threshold
    decisions = None if first.decisions is None else decide(outputs, np.arange(outputs.shape[1]), threshold)
    stratified = first.stratified and _mean([part.stratified for part in parts if part.stratified], recipe)
    return first._replace(outputs=outputs, decisions=decisions, stratified=stratified)


def _mean_of_scores(outputs: Floats) -> Floats:
    """For classes, that is the geometric mean of the probabilities, scaled to add up to 1."""
    if outputs.shape[2] == 1:
        return np.asarray(outputs.mean(axis=0))
    odds = np.exp(np.log(np.maximum(outputs, _LEAST_CHANCE)).mean(axis=0))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True))

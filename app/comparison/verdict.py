"""Which of two versions is better, from their answers for the same rows."""

from collections.abc import Sequence
from typing import NamedTuple

from app.base.errors import ServiceError
from app.comparison.schemas import Comparison
from app.registry.schemas import VersionRecord
from ml.base.arrays import Ints
from ml.base.messages import Notice, advise, notice
from ml.evaluation.comparison import Answers, Difference, compare, compare_auc, ranks_too_badly_to_win
from ml.evaluation.metrics import Metric
from ml.models.model import Model


class Side(NamedTuple):
    """`name` is what a message calls it."""

    name: str
    record: VersionRecord
    model: Model


class Verdict(NamedTuple):
    metric: Metric
    difference: Difference
    rows: int
    rows_excluded: int
    group_by: str | None

    def between(self, numbers: list[int]) -> Comparison:
        better = self.difference.better
        figures = self._asdict() | self.difference._asdict()
        return Comparison(**figures, versions=numbers, winner=None if better is None else numbers[better])


def verdict(
    metric: Metric,
    sides: Sequence[Side],
    answers: Sequence[Answers],
    entities: Ints | None,
    notices: list[Notice],
) -> Difference:
    first, second = answers
    if metric == "auc":
        if ranking := compare_auc(first, second, entities):
            return ranking
        detail = "Comparing AUCs takes two unseen rows of each of two classes. Upload more, or use another metric."
        raise ServiceError(422, "invalid_metric", detail)
    found = compare(metric, first.losses(metric), second.losses(metric), entities)
    if found.better is None or metric not in ("log_loss", "brier"):
        return found
    winner, loser = sides[found.better], sides[1 - found.better]
    is_shifted = loser.record.class_weights is not None and loser.record.calibration is None
    ranking = compare_auc(first, second, entities)
    if ranking is None or not ranks_too_badly_to_win(ranking, found.better, is_shifted):
        return found
    own, other = ranking.scores[found.better], ranking.scores[1 - found.better]
    cause = (
        f"{winner.name.capitalize()} has the lower {metric}, but ranks the rows worse than {loser.name} "
        f"(AUC {own:.3f} against {other:.3f}), so neither wins. {loser.name.capitalize()} needs calibration."
    )
    advice = advise('For the ranking alone, use the metric "auc".', metric="auc")
    notices.append(notice("scores_disagree", cause, advice=advice))
    return found._replace(better=None)

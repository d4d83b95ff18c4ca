"""Which of two versions is better, from their answers for the same rows."""

from collections.abc import Sequence

from app.base.errors import ServiceError
from app.registry.schemas import Version
from ml.base.arrays import Ints
from ml.base.messages import Notice, advise, notice
from ml.evaluation.comparison import Answers, Difference, compare, compare_auc, ranks_too_badly_to_win
from ml.evaluation.metrics import Metric


def verdict(
    metric: Metric,
    versions: Sequence[Version],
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
    winner, loser = versions[found.better], versions[1 - found.better]
    is_shifted = loser.class_weights is not None and loser.calibration is None
    ranking = compare_auc(first, second, entities)
    if ranking is None or not ranks_too_badly_to_win(ranking, found.better, is_shifted):
        return found
    own, other = ranking.scores[found.better], ranking.scores[1 - found.better]
    cause = (
        f"Version {winner.version} has the lower {metric}, but ranks the rows worse than version {loser.version} "
        f"(AUC {own:.3f} against {other:.3f}), so neither wins. Version {loser.version} needs calibration."
    )
    advice = advise('For the ranking alone, use the metric "auc".', metric="auc")
    notices.append(notice("scores_disagree", cause, advice=advice))
    return found._replace(better=None)

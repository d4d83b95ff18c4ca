"""The links in SQL."""

from ml.export.sql.expressions import case, chain, exp
from ml.export.sql.steps import Steps
from ml.models.links import IDENTITY, LOGIT, ONE_VS_REST, Link


def linked(steps: Steps, link: Link, scores: list[str]) -> list[str]:
    """The outputs for an expression of each score. The identity adds no step, and gives the expressions back."""
    if link == IDENTITY:
        return scores
    if link == LOGIT:
        scores = [steps.dialect.number(0), *scores]
    if link == ONE_VS_REST:
        scores = [_log_sigmoid(score) for score in steps.add_numbered("against_rest", "s", scores)]
    return _softmax(steps, steps.add_numbered("scores", "s", scores))


def _log_sigmoid(score: str) -> str:
    negative_part = case([(f"{score} < 0", score)], "0")
    lesser_odds = exp(f"-abs({score})")
    return f"{negative_part} - ln(1 + {lesser_odds})"


def _softmax(steps: Steps, scores: list[str]) -> list[str]:
    steps.add("top_score", {"highest": steps.dialect.greatest(scores)}, keep=True)
    odds = steps.add_numbered("odds", "e", (exp(f"{score} - highest") for score in scores))
    steps.add("odds_total", {"total": chain(" + ", odds)}, keep=True)
    return steps.add_numbered("outputs", "p", (f"{own} / total" for own in odds))

"""Finding a feature that gives the target away."""

from collections.abc import Iterator

from ml.base.messages import Notice, advise, notice, quote
from ml.evaluation.metrics import Metrics
from ml.models.params import Shape
from ml.models.problem import no_progress
from ml.training.candidates import probe
from ml.training.examples import Examples
from ml.training.options import TrainingOptions
from ml.training.pipeline import Recipe, predict_held_out
from ml.training.sampling import sampled_rows

# Shares of the baseline's error. A feature leaks if alone it leaves less, and only a model this good is suspected.
_LEAK_ERRORS, _LEAK_VARIANCE, _SUSPICIOUS_MODEL = 0.05, 0.01, 0.2
_SUSPECTS, _FEWEST_ROWS, _MOST_ROWS = 3, 30, 20_000
_TESTED_SHARE = 0.4


def leaks(request: TrainingOptions, examples: Examples, training: Metrics, ranked: list[str]) -> Iterator[Notice]:
    """Tries the most important features alone, on rows that the probe has not seen."""
    rows = len(examples.target)
    if len(ranked) < 2 or rows < _FEWEST_ROWS or _error_left(training) > _SUSPICIOUS_MODEL:
        return
    suspects = ranked[:_SUSPECTS]
    sample = examples.only(suspects).take(sampled_rows(rows, _MOST_ROWS, request.seed))
    tested = sample.ties.hold_out(sample.target, _TESTED_SHARE, request.seed, bool(sample.classes))
    if not len(tested):
        return
    # The calendar is known beforehand, so a target that follows it has not leaked.
    options = TrainingOptions(target=request.target, calendar=False)
    recipe = Recipe(*probe(Shape(sample.task, len(sample.target), suspects[:1])), options)
    for name in suspects:
        alone = predict_held_out(recipe, sample.only([name]), [tested], no_progress).measured(sample)
        if _error_left(alone) < (_LEAK_ERRORS if sample.classes else _LEAK_VARIANCE):
            cause = f"{quote(name)} alone predicts the target almost perfectly."
            advice = advise("If it is known only after the outcome, or is made from it, put it in ignore.", ignore=name)
            yield notice("target_leak", cause, name, advice=advice)


def _error_left(metrics: Metrics) -> float:
    """As a share of the baseline's."""
    if "accuracy" in metrics:
        baseline = 1 - metrics["baseline_accuracy"]
        return (1 - metrics["accuracy"]) / baseline if baseline > 0 else 1.0
    return 1 - (metrics["r2"] or 0.0)

"""What `auto` gave up or gained by choosing a readable model, or by not choosing one."""

from collections.abc import Sequence

from ml.training.candidates import TradeOff
from ml.training.contest import Contest
from ml.training.pipeline import Recipe

_METRIC_NAMES = {"log_loss": "log-loss", "rmse": "RMSE"}


def trade_off(contest: Contest, recipes: Sequence[Recipe], ranking: list[int]) -> TradeOff | None:
    """None unless both sorts took part."""
    best = {recipes[index].algorithm.readable: index for index in reversed(ranking)}
    if len(best) < 2:
        return None
    readable, black_box = recipes[best[True]].name, recipes[best[False]].name
    gain, error = contest.saving(best[False], best[True])
    difference = f"{abs(gain):.1%} (± {error:.1%}) {'lower' if gain > 0 else 'higher'} {_METRIC_NAMES[contest.metric]}"
    if ranking[0] == best[False]:
        text = f"{black_box} cannot be read, but has a {difference} than {readable}, the best model that can."
    elif gain > 0:
        text = f"{readable} can be read. {black_box} cannot, and has a {difference}, which is no clear gain."
    else:
        text = f"{readable} can be read, at no cost: {black_box}, which cannot, has a {difference}."
    return TradeOff(
        readable=readable, black_box=black_box, metric=contest.metric, gain=gain, standard_error=error, text=text
    )

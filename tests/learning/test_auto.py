"""What `auto` chooses, what it spends on the hopeless, and what it says of its choice."""

from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import log_loss

from ml.base.messages import InputError
from ml.training import pipeline
from tests.support.data import mixed, numbered
from tests.support.learn import learn


def tangled(rows, seed=0):
    """Three features that matter only together, which no pair of them shows."""
    random = np.random.default_rng(seed)
    matrix = random.normal(size=(rows, 4)).round(2)
    score = 4 * np.tanh(3 * (matrix[:, :3] + 0.5).prod(axis=1))
    return numbered(matrix, (score + random.logistic(size=rows) > 0).astype(int))


def board_of(learned):
    return {line["algorithm"]: line for line in learned.trained.leaderboard}


def test_a_black_box_is_kept_only_for_a_clear_gain_and_readable_rules_it_out():
    free, readable = (learn(tangled(2500), "auto", evaluation="auto", readable=only) for only in (False, True))
    trade_off, board = free.trained.trade_off, board_of(free)
    assert free.trained.algorithm == trade_off["black_box"]
    theirs, own = (board[trade_off[sort]]["metrics"]["log_loss"] for sort in ("readable", "black_box"))
    assert trade_off["gain"] == pytest.approx(1 - own / theirs, abs=0.02)
    assert trade_off["gain"] > 2 * trade_off["standard_error"]
    assert f"{trade_off['gain']:.1%}" in trade_off["text"]

    assert set(board_of(readable)) == {"logistic", "additive", "c45", "cart"}
    assert readable.trained.trade_off is None
    new = tangled(5000, seed=1)
    losses = [log_loss(new["y"], one.outputs(new)) for one in (free, readable)]
    assert losses[0] < losses[1]
    assert free.evaluation["log_loss"] == pytest.approx(
        losses[0], abs=2.5 * free.evaluation["standard_error"]["log_loss"]
    )


def test_a_readable_model_is_kept_where_it_is_as_good():
    trained = learn(mixed(600), "auto", evaluation="auto").trained
    assert trained.algorithm == trained.trade_off["readable"]
    assert trained.trade_off["text"].startswith(f"{trained.algorithm} can be read")


@pytest.mark.parametrize("request_", [{"algorithm": "boosted"}, {"algorithm": "auto", "params": {"trees": 5}}])
def test_readable_refuses_what_could_only_give_a_black_box(request_):
    with pytest.raises(InputError, match="read"):
        learn(mixed(), **request_, readable=True)


@pytest.mark.parametrize(("rows", "rows_of_the_heat"), [(2000, 1600), (12_000, 4000)])
def test_a_hopeless_candidate_is_fitted_once_and_a_blend_never_in_the_folds(monkeypatch, rows, rows_of_the_heat):
    fitted_rows, fit_model = Counter(), pipeline.fit_model

    def watched(recipe, examples, *others, **options):
        fitted_rows[recipe.name] += len(examples.target)
        return fit_model(recipe, examples, *others, **options)

    monkeypatch.setattr(pipeline, "fit_model", watched)
    matrix = np.random.default_rng(0).normal(size=(rows, 3)).round(2)
    waves = numbered(matrix[:, :2], np.sin(3 * matrix[:, :2]).sum(axis=1) + 0.5 * matrix[:, 2] > 0)
    board = board_of(learn(waves, "auto", evaluation={"folds": 5 if rows < 5000 else 4}))
    assert board["logistic"]["dropped"]
    assert fitted_rows["logistic"] == pytest.approx(rows_of_the_heat, rel=0.01)
    assert not board["boosted"]["dropped"]
    assert "blend" in board
    assert not fitted_rows["blend"]


def test_the_blend_is_scored_as_if_it_had_been_fitted():
    alone, within_auto = (learn(mixed(400), name, evaluation="auto", threshold=0.3) for name in ("blend", "auto"))
    for metric in ("log_loss", "accuracy"):
        assert board_of(within_auto)["blend"]["metrics"][metric] == pytest.approx(alone.evaluation[metric], abs=1e-12)

"""What training says that it needs, against the peak that the kernel counts."""

import os
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

from ml.base.machine import MACHINE
from ml.base.memory import ShortOfMemoryError, each_that_fits, limit_memory, release_freed_memory, require_memory
from tests.support.data import mixed, numbered
from tests.support.learn import learn

pytestmark = pytest.mark.skipif(not Path("/proc/self/clear_refs").exists(), reason="Only Linux counts this way")
MIB = 1 << 20


def many_classes(rows, classes):
    """As many rows of each class, which the first column hints at."""
    matrix = np.random.default_rng(0).normal(size=(rows, 3)).round(3)
    ranks = np.argsort(np.argsort(matrix[:, 0] + matrix[:, 2]))
    return numbered(matrix[:, :2], [f"c{rank * classes // rows}" for rank in ranks])


def many_levels(rows, levels):
    return {**many_classes(rows, 2), "level": [f"l{row % levels}" for row in range(rows)]}


@contextmanager
def room(size):
    release_freed_memory()
    limit_memory(MACHINE.memory_of(os.getpid()) + int(size))
    try:
        yield
    finally:
        limit_memory(None)


def peak_of(work):
    """What the work returns, and by how many bytes the process grew at most."""

    def status(name):
        return int(Path("/proc/self/status").read_text().split(f"{name}:")[1].split()[0]) * 1024

    release_freed_memory()
    Path("/proc/self/clear_refs").write_text("5")
    before = status("VmRSS")
    return work(), status("VmHWM") - before


@pytest.mark.parametrize(
    ("data", "algorithm", "params"),
    [
        (many_classes(900, 300), "forest", {"trees": 30}),
        (many_classes(5000, 500), "c45", {}),
        (many_classes(20_000, 150), "boosted", {"trees": 2}),
        (many_classes(20_000, 300), "logistic", {"max_iterations": 1}),
        (many_levels(3000, 1500), "logistic", {"solver": "newton", "max_iterations": 1}),
    ],
)
def test_training_is_refused_in_half_its_peak_and_not_in_thrice(data, algorithm, params, monkeypatch):
    monkeypatch.setenv("MELONSERVE_THREADS", "2")
    # The service loads the model again in another process.
    monkeypatch.setattr("tests.support.learn.Model.load", lambda text: text)

    def stored():
        return learn(data, algorithm, params=params).model

    def refused():
        with room(peak / 2), pytest.raises(ShortOfMemoryError, match=r"needs about \d+ MiB.*JOB_MEMORY_BYTES"):
            stored()

    learn(mixed(), algorithm)
    model, peak = peak_of(stored)
    assert peak_of(refused)[1] < peak * 0.6
    with room(3 * peak):
        assert stored() == model


def skipped(learned):
    return [warning["message"] for warning in learned.warnings if warning["code"] == "candidate_skipped"]


def test_auto_passes_over_a_candidate_that_does_not_fit():
    with room(100 * MIB):
        learned = learn(many_classes(900, 300), "auto", evaluation="holdout", params={"smoothing": 1.0})
    [message] = skipped(learned)
    assert "forest was passed over" in message
    assert "Lower trees" in message
    assert {entrant["algorithm"] for entrant in learned.facts["leaderboard"]} == {"c45", "cart"}


def test_auto_passes_over_a_winner_that_cannot_be_stored(monkeypatch):
    winner = learn(mixed(90), "auto", evaluation="holdout").facts["algorithm"]
    sizes = iter([1 << 50, 0])
    monkeypatch.setattr(
        "ml.training.fit.require_room_to_store", lambda fit: require_memory(next(sizes), "Storing", "Mend it")
    )
    learned = learn(mixed(90), "auto", evaluation="holdout")
    assert [message.split()[0] for message in skipped(learned)] == [winner]
    entrants = [entrant["algorithm"] for entrant in learned.facts["leaderboard"]]
    assert winner not in entrants
    assert learned.facts["algorithm"] == entrants[0]


def test_work_that_does_not_fit_side_by_side_is_done_in_turn(monkeypatch):
    monkeypatch.setenv("MELONSERVE_THREADS", "4")

    def work(size):
        require_memory(size * MIB, "This", "Do less")
        return size, threading.current_thread() is threading.main_thread()

    with room(100 * MIB):
        assert list(each_that_fits(work, [10, 11, 50, 12], True)) == [(10, False), (11, False), (50, True), (12, True)]
        with pytest.raises(ShortOfMemoryError, match="about 200 MiB"):
            list(each_that_fits(work, [10, 200], True))

"""The one function that carries out a job of any kind."""

import time
from collections.abc import Callable

from app.errors import problem_for
from app.jobs.attempts import Attempt, SupersededError
from app.logs import log
from app.training import service as training

KINDS: dict[str, Callable[[Attempt], None]] = {training.TRAIN: training.run}


def execute(attempt: Attempt) -> None:
    started, outcome = time.monotonic(), "succeeded"
    try:
        KINDS[attempt.job().kind](attempt)
    except SupersededError:
        outcome = "superseded"
    except Exception as error:
        problem = problem_for(error)
        outcome = problem["code"]
        attempt.fail(problem)
    log("job_ended", job=attempt.job_id, outcome=outcome, seconds=round(time.monotonic() - started, 3))

"""The one function that carries out a job of any kind."""

import time
from collections.abc import Callable

from app.base.errors import is_outage, problem_for
from app.base.logs import log
from app.comparison.schemas import COMPARE
from app.comparison.work import run_comparison
from app.evaluation.schemas import EVALUATE
from app.evaluation.work import run_evaluation
from app.jobs.attempts import Attempt, SupersededError
from app.outcomes.schemas import OUTCOMES
from app.outcomes.work import run_outcomes
from app.scoring.schemas import SCORE
from app.scoring.work import run_scoring
from app.training.schemas import TRAIN, UPDATE
from app.training.work import run_training, run_update

KINDS: dict[str, Callable[[Attempt], None]] = {
    TRAIN: run_training,
    UPDATE: run_update,
    COMPARE: run_comparison,
    SCORE: run_scoring,
    EVALUATE: run_evaluation,
    OUTCOMES: run_outcomes,
}


def execute(attempt: Attempt) -> None:
    started, outcome = time.monotonic(), "succeeded"
    try:
        KINDS[attempt.job().kind](attempt)
    except SupersededError:
        outcome = "superseded"
    except Exception as error:
        problem = problem_for(error)
        outcome = problem["code"]
        # After an outage the job is left running, and whoever watches this process queues it again.
        if not is_outage(error):
            attempt.fail(problem)
    log("job_ended", job=attempt.job_id, outcome=outcome, seconds=round(time.monotonic() - started, 3))

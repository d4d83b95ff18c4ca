"""Puts the service together, once in each web worker."""

import asyncio
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from types import FrameType

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from app import __version__
from app.algorithms import endpoints as algorithms
from app.auth.service import Keys
from app.base.collector import collect_rarely
from app.base.logs import configure_logs
from app.base.settings import Settings
from app.comparison import endpoints as comparison
from app.datasets import endpoints as datasets
from app.db.backups import in_use
from app.db.opening import open_database
from app.evaluation import endpoints as evaluation
from app.exports import endpoints as exports
from app.health import endpoints as health
from app.jobs import endpoints as jobs
from app.jobs.runner import Runner
from app.keys import endpoints as keys
from app.monitoring import endpoints as monitoring
from app.monitoring.metrics import Meters
from app.monitoring.recorder import Recorder
from app.monitoring.shadows import Shadows
from app.outcomes import endpoints as outcomes
from app.plots import endpoints as plots
from app.prediction import endpoints as prediction
from app.prediction.service import Predictions
from app.protocols import endpoints as protocols
from app.registry import endpoints as registry
from app.registry.cache import ModelCache
from app.report import endpoints as report
from app.rollouts import endpoints as rollouts
from app.scoring import endpoints as scoring
from app.server.gateway import Gateway
from app.server.openapi import DESCRIPTION, complete
from app.server.watcher import Watcher
from app.training import endpoints as training
from app.ui.endpoints import add_console
from app.web.context import Context
from app.web.responses import answer_error
from ml.base.allocator import keep_freed_memory, share_one_heap
from ml.warmup import warm_prediction

FEATURES = (
    datasets,
    algorithms,
    training,
    comparison,
    evaluation,
    jobs,
    prediction,
    scoring,
    registry,
    report,
    exports,
    plots,
    rollouts,
    monitoring,
    outcomes,
    keys,
    protocols,
    health,
)
_ANSWERED = (RequestValidationError, HTTPException, Exception)


def create_app() -> Gateway:
    settings = Settings()
    configure_logs(settings.log_level)
    _end_with_parent()
    keep_freed_memory()
    share_one_heap()
    # A small request lets go of the GIL many times, and beside a busy thread waits this long each time to get it back.
    sys.setswitchinterval(0.00025)
    app = FastAPIOffline(
        static_url="/docs/assets",
        title="Melonserve",
        version=__version__,
        description=DESCRIPTION,
        lifespan=_lifespan,
        redoc_url=None,
        redirect_slashes=False,
        swagger_ui_parameters={"validatorUrl": None},
        exception_handlers=dict.fromkeys(_ANSWERED, answer_error),
        separate_input_output_schemas=False,
    )
    for feature in FEATURES:
        app.include_router(feature.router)
    add_console(app, settings.auth)
    generate = app.openapi
    app.openapi = cache(lambda: complete(generate()))  # type: ignore[method-assign]
    state, database = app.state, open_database(settings)
    state.context, state.meters = Context(settings, database), Meters()
    state.models = ModelCache(database, settings.model_cache_bytes)
    recorder = Recorder(database, state.meters, settings.monitor_buffer_bytes)
    shadows = Shadows(database, state.models, state.meters, settings.monitor_buffer_bytes)
    state.backlogs = [recorder.backlog, shadows.backlog]
    state.predictions = Predictions(state.models, state.meters, recorder, shadows)
    state.prediction_limits = settings.prediction_limits
    state.keys = Keys(database, settings)
    return Gateway(app, settings, database, state.keys, state.predictions, state.meters)


@asynccontextmanager
async def _lifespan(app: FastAPI) -> AsyncIterator[None]:
    state = app.state
    context: Context = state.context
    _announce_stops(context)
    runner = Runner(context.database, context.settings, context.job_queued, context.stopping)
    watcher = Watcher(context.database, state.keys, state.models, state.meters)
    with in_use(context.database):
        runner.start()
        warm_prediction()
        for backlog in state.backlogs:
            backlog.start()
        # Spares every later collection a walk over the objects of all the imported modules.
        gc.freeze()
        collect_rarely()
        watcher.start()
        try:
            yield
        finally:
            watcher.stop()
            await asyncio.to_thread(runner.stop)
            for backlog in state.backlogs:
                await asyncio.to_thread(backlog.stop, 2.0)


def _end_with_parent() -> None:
    """One of several workers dies when the server is killed, as a lone one does, and so frees the port at once."""

    def wait_and_end(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=wait_and_end, args=(parent,), daemon=True).start()


def _announce_stops(context: Context) -> None:
    """Uvicorn waits for open requests before it ends the lifespan, so those waiting on a job must hear first."""
    previous = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def announce(number: int, frame: FrameType | None) -> None:
        context.stopping.set()
        if callable(handler := previous[signal.Signals(number)]):
            handler(number, frame)

    for number in previous:
        signal.signal(number, announce)

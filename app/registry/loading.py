"""A stored version, made ready to answer."""

import threading
import time
from functools import cache

from sqlalchemy import func, select

from app.base.settings import Settings
from app.db.database import Database
from app.db.opening import open_database
from app.db.tables import VersionRow
from app.registry.costs import Costs
from app.registry.service import model_json_of
from ml.base.footprint import footprint
from ml.base.isolation import call_isolated
from ml.models.explanations import Explanations
from ml.models.model import Model
from ml.table.batches.json_batch import BatchDecoder

# Parsing more would hold the GIL for long, and leave the heap full of holes.
LARGE_MODEL_CHARACTERS = 2_000_000
# What pydantic's validator takes for a feature, out of Python's sight.
_VALIDATOR_BYTES = 3000
# Parsing takes about ten times the model's JSON.
_one_large_model = threading.Lock()


class Loaded:
    """Nothing in it is left to be built by a request, so `size` is all that it will hold."""

    def __init__(self, name: str, version: int, model: Model) -> None:
        self.name, self.version, self.model = name, version, model
        self.decoder = BatchDecoder(model.inputs)
        self.explanations = Explanations(model)
        codes = [(feature.codes, feature.codes_by_meaning) for feature in model.inputs.features]
        places = [words.places for words in model.terms.words.values()]
        self.size = footprint(self, codes, places) + _VALIDATOR_BYTES * len(codes)
        self.costs = Costs(model, self.explanations)
        self.last_used = time.monotonic()


def load(database: Database, name: str, number: int) -> Loaded | None:
    """None if there is no such version."""
    beginning = func.substr(VersionRow.model_json, 1, LARGE_MODEL_CHARACTERS)
    with database.read() as session:
        text = session.scalar(select(beginning).where(VersionRow.model == name, VersionRow.number == number))
    if text is None:
        return None
    if len(text) < LARGE_MODEL_CHARACTERS:
        return Loaded(name, number, Model.load(text))
    with _one_large_model:
        model = call_isolated(_read_in_child, name, number)
    return Loaded(name, number, model) if model else None


def _read_in_child(name: str, number: int) -> Model | None:
    with _own_database().read() as session:
        text = model_json_of(session, name, number)
    return None if text is None else Model.load(text)


@cache
def _own_database() -> Database:
    return open_database(Settings())

"""Made-up sources of rows. Each gives a table to train on, and the new rows that a model would then meet."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator

from ml.base.arrays import Floats

Columns = dict[str, Any]
Drawn = tuple[Columns, Floats]
_NEW_ROWS = 10_000
_FIRST_DAY = np.datetime64("2022-01-03T00", "h")


@dataclass(frozen=True)
class World:
    """`draw` gives the columns and the hidden scores of `rows` rows, followed by those of the new ones."""

    name: str
    draw: Callable[[Generator, int], Drawn]
    rows: int
    regression: bool = False
    # What is added to the log-odds, to make a class rare.
    shift: float = 0.0

    def tables(self, seed: int) -> tuple[Columns, Columns]:
        random = np.random.default_rng(seed)
        columns, scores = self.draw(random, self.rows)
        if self.regression:
            columns["y"] = (scores + random.normal(size=len(scores))).round(3)
        else:
            columns["y"] = (scores + self.shift + random.logistic(size=len(scores)) > 0).astype(int)
        old, new = random.permutation(self.rows), slice(self.rows, None)
        return {name: cells[old] for name, cells in columns.items()}, {
            name: cells[new] for name, cells in columns.items()
        }


def _named(matrix: Floats) -> Columns:
    return dict(zip("abcdefgh", matrix.T.round(3), strict=False))


def plain(random: Generator, rows: int, strength: float = 1.0, bent: bool = False) -> Drawn:
    matrix = random.normal(size=(rows + _NEW_ROWS, 5))
    signal = np.abs(matrix[:, 0]) * 2 - 1.6 + matrix[:, 1] * matrix[:, 2] if bent else matrix[:, :3] @ [1, -0.7, 0.4]
    return _named(matrix), strength * signal


def postcodes(random: Generator, rows: int, with_facts: bool = False) -> Drawn:
    columns, scores = plain(random, rows)
    place = random.integers(0, 120, len(scores))
    columns["postcode"] = np.char.add("P", place.astype(str))
    if with_facts:
        columns["latitude"], columns["longitude"] = random.uniform(40, 50, (2, 120)).round(3)[:, place]
    return columns, scores + random.normal(size=120)[place]


def entities(random: Generator, rows: int, size: int = 8, wobble: float = 0.15, numbered: bool = False) -> Drawn:
    """Each has features and a risk of its own, and `size` rows on average."""
    count = rows // size
    entity = np.append(random.integers(0, count, rows), count + random.integers(0, _NEW_ROWS // 2, _NEW_ROWS))
    own = random.normal(size=(count + _NEW_ROWS, 5))[entity]
    columns = _named(own[:, :4] + wobble * random.normal(size=(len(entity), 4)))
    columns["ref"] = entity + 1 if numbered else np.char.add("E", entity.astype(str))
    return columns, own @ [1, -0.7, 0, 0, 2]


def dated(random: Generator, rows: int, effect: str = "none", base: Callable[[Generator, int], Drawn] = plain) -> Drawn:
    """Two years of rows, and then those of the next five months."""
    columns, scores = base(random, rows)
    days = np.append(random.uniform(0, 730, rows), random.uniform(730, 880, len(scores) - rows))
    whole_days = days.astype(int)
    columns["when"] = (_FIRST_DAY + (days * 24).astype(int)).astype("datetime64[s]").astype(str)
    effects = {
        "none": 0.0,
        "trend": days / 300 - 1.2,
        "weeks": np.where(whole_days % 7 >= 5, 1.5, -0.6),
        "years": 1.2 * np.sin(2 * np.pi * days / 365.25),
        "spells": 1.2 * random.normal(size=880)[whole_days // 3],
        "wander": np.cumsum(random.normal(0, 0.06, 880))[whole_days],
        "turning": columns["d"] * (days / 365 - 1) * 1.5,
    }
    return columns, scores + effects[effect]


WORLDS = [
    World("plain", plain, 2000),
    World("plain, 150 rows", plain, 150),
    World("plain, a number", plain, 2000, regression=True),
    World("bent", partial(plain, bent=True), 3000),
    World("noise", partial(plain, strength=0.0), 600),
    World("rare", plain, 5000, shift=-4.5),
    World("rare, bent", partial(plain, bent=True), 5000, shift=-5.0),
    World("postcodes", postcodes, 3000),
    World("postcodes with facts", partial(postcodes, with_facts=True), 3000, regression=True),
    World("entities", entities, 2000),
    World("entities, numbered", partial(entities, numbered=True), 1500),
    World("entities of 3 rows", partial(entities, size=3), 1500),
    World("entities of 40 rows", partial(entities, size=40), 3000),
    World("entities, a number", partial(entities, wobble=0.0), 2000, regression=True),
    World("entities, rare", entities, 4000, shift=-5.0),
    World("a useless date", dated, 2000),
    World("a trend", partial(dated, effect="trend"), 3000),
    World("a trend, a number", partial(dated, effect="trend"), 3000, regression=True),
    World("weekends", partial(dated, effect="weeks"), 3000),
    World("seasons", partial(dated, effect="years"), 3000, regression=True),
    World("spells", partial(dated, effect="spells"), 4000),
    World("a wandering level", partial(dated, effect="wander"), 3000, regression=True),
    World("an effect that turns", partial(dated, effect="turning"), 3000),
    World("entities and a trend", partial(dated, effect="trend", base=entities), 3000),
]

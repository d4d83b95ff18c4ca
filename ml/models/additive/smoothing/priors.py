"""What a table is expected to look like, before any row is seen."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from ml.base.arrays import Floats
from ml.base.moments import mean_and_deviation
from ml.models.additive.smoothing.knots import places_of
from ml.models.tables import Axis

Trait = Literal["base", "line", "smooth", "rough", "spiky", "gap", "levels", "entities", "smooth pair", "rough pair"]

_WAYS_OF_A_PAIR = 140
_TINY = 1e-12


@dataclass(frozen=True)
class Prior:
    """A table is `ways` times amounts that are independent and normal. Without `ways`, each cell is an amount.

    Each trait gives the amounts a spectrum of variances, under which the table varies by 1 over the rows. The rows
    then say how much there is of each trait.
    """

    ways: Floats | None
    traits: tuple[Trait, ...]
    spectra: Floats

    @classmethod
    def of(cls, ways: Floats, mass: Floats, spectra: dict[Trait, Floats]) -> "Prior":
        strengths = mass @ ways**2 / mass.sum()
        kept = {trait: one / (one @ strengths) for trait, one in spectra.items() if one @ strengths > _TINY}
        used = np.any([np.zeros(len(strengths)), *kept.values()], axis=0)
        return cls(ways[:, used], tuple(kept), np.array(list(kept.values())).reshape(-1, len(used))[:, used])

    def table(self, amounts: Floats) -> Floats:
        return amounts if self.ways is None else self.ways @ amounts

    def along(self, by_cell: Floats) -> Floats:
        return by_cell if self.ways is None else self.ways.T @ by_cell


def levels_prior(count: int, trait: Trait = "levels") -> Prior:
    return Prior(None, (trait,), np.ones((1, count)))


def curve_prior(axis: Axis, mass: Floats) -> Prior:
    """A line, with bends that are smooth, rough or single spikes. Gaps go their own way."""
    lines, waves, sizes = _lines_and_waves(axis, mass)
    ways = _centred(_with_gap(np.hstack([lines, waves])), mass)

    def spectrum(of_lines: float = 0.0, of_waves: Floats | float = 0.0, of_gap: float = 0.0) -> Floats:
        return np.concatenate([np.full(lines.shape[1], of_lines), of_waves * np.ones(len(sizes)), [of_gap]])

    spectra: dict[Trait, Floats] = {
        "line": spectrum(of_lines=1.0),
        "smooth": spectrum(of_waves=sizes**2),
        "rough": spectrum(of_waves=sizes),
        "spiky": spectrum(of_waves=1.0),
        "gap": spectrum(of_gap=1.0),
    }
    return Prior.of(ways, mass, spectra)


def ways_in_pairs(axis: Axis, mass: Floats) -> Floats:
    """Uncorrelated over the rows, with the strongest first. Their variances add up to 1."""
    if axis.kind == "groups":
        ways = np.eye(axis.size)
    else:
        lines, waves, sizes = _lines_and_waves(axis, mass)
        # Not the line along the values: the product of two long tails would be vast where no row has been.
        ways = _with_gap(np.hstack([0.3 * lines[:, :1], waves * sizes**0.75 * np.sqrt(len(waves))]))
    ways = _centred(ways, mass)
    strengths, turns = np.linalg.eigh(ways.T @ (mass[:, None] * ways) / mass.sum())
    return np.asarray(ways @ turns[:, strengths > 1e-7][:, ::-1] / np.sqrt(strengths.sum() + _TINY))


def pair_prior(first: Floats, second: Floats, first_mass: Floats, second_mass: Floats) -> Prior:
    """The strongest products of two terms' ways. None of them is an effect of one term alone."""
    mass = np.outer(first_mass, second_mass).ravel()
    strengths = np.outer(first_mass @ first**2, second_mass @ second**2) / mass.sum()
    strongest = np.argsort(-strengths, axis=None, kind="stable")[:_WAYS_OF_A_PAIR]
    of_first, of_second = np.unravel_index(strongest, strengths.shape)
    ways = (first[:, None, of_first] * second[None, :, of_second]).reshape(len(mass), -1)
    own = strengths[of_first, of_second] + _TINY
    return Prior.of(ways, mass, {"smooth pair": own**0.3, "rough pair": own**-0.5})


def _lines_and_waves(axis: Axis, mass: Floats) -> tuple[Floats, Floats, Floats]:
    """Lines along the ranks and along the values, and the modes of a random walk with their variances."""
    places = places_of(axis, mass)
    columns = []
    for along in (places, axis.points):
        mean, deviation = mean_and_deviation(along, mass[:-1] + _TINY * mass.sum())
        columns.append((along - mean) / (deviation or 1.0))
    lines = np.column_stack(columns) * [1.0, 0.6]
    if len(places) < 3:
        return lines, np.empty((len(places), 0)), np.empty(0)
    # A walk's covariance falls with the distance. Its level does not matter, and is taken out.
    walk = -np.abs(places[:, None] - places)
    walk -= walk.mean(axis=0)
    sizes, waves = np.linalg.eigh(walk - walk.mean(axis=1, keepdims=True))
    return lines, waves[:, 1:], np.maximum(sizes[1:] / sizes[-1], _TINY)


def _with_gap(ways: Floats) -> Floats:
    whole = np.pad(ways, (0, 1))
    whole[-1, -1] = 1.0
    return whole


def _centred(ways: Floats, mass: Floats) -> Floats:
    """Over the rows, a table then has a mean of 0. A gap that training never had gets that mean."""
    centred = ways - mass @ ways / mass.sum()
    centred[-1] *= mass[-1] > 0
    return np.asarray(centred)

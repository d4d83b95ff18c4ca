"""With this folder on its PYTHONPATH, each process of a server has the line that would add these to the tables."""

from toy_terms import Capped, cap_doses

from ml.features.terms import DERIVATIONS
from ml.models.kinds import KINDS
from ml.training.terms import CHOOSERS

KINDS["halves"] = "toy_kind:HALVES"
DERIVATIONS.append(Capped)
CHOOSERS.append(cap_doses)

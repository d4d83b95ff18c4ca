"""With this folder on its PYTHONPATH, each process of a server has the line that would add the toy to the table."""

from ml.models.kinds import KINDS

KINDS["halves"] = "toy_kind:HALVES"

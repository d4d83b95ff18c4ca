"""The memory that a linear fit takes."""

from ml.base.memory import NUMBER, require_memory
from ml.base.threads import thread_count
from ml.models.linear.basis import Basis
from ml.models.linear.memory import FULL_CURVATURE
from ml.models.linear.params import LinearParams
from ml.models.linear.solvers.lbfgs import pairs_kept
from ml.models.linear.solvers.solving import MOST_FOR_A_HESSIAN
from ml.models.problem import Problem

# Arrays that are alive at once: of the coefficients' size, of the Hessian's, and of the rows'.
_VECTORS, _HESSIANS, _BY_ROW = 20, 5, 3
# A Hessian is summed from about so many rows at a time, with every term written out.
_ROWS_WRITTEN_OUT = 1000
# Of JSON, with the comma.
_NUMBER_CHARACTERS = 21


def require_room_to_fit(
    problem: Problem, params: LinearParams, basis: Basis, solver: str, lines: int, fits: int
) -> None:
    """For so many fits in turn, each of so many lines of coefficients."""
    size = basis.count * lines
    # A wide block is a code of half a number's size.
    wide_blocks = len(basis.blocks) - basis.dense_count
    design = problem.rows * (basis.dense_count + wide_blocks / 2)
    numbers = design + problem.rows * (_BY_ROW + fits) + size * (_VECTORS + 6 * fits)
    if solver == "lbfgs":
        numbers += 2 * pairs_kept(size) * size
    tests_optimum = not params.is_penalised and size <= MOST_FOR_A_HESSIAN
    remembers = not problem.trial and size <= FULL_CURVATURE
    if solver == "newton" or tests_optimum or remembers:
        kept = fits * (tests_optimum + 1.5 * remembers)
        written_out = min(thread_count(), 2) * min(problem.rows, _ROWS_WRITTEN_OUT) * (size + 2 * basis.count)
        sample = min(design / 3, design / problem.rows * 30 * size)
        numbers += (_HESSIANS + kept) * size**2 + written_out + sample
    remedy = "Use fewer rows, classes or interactions, leave out the columns with the most levels"
    require_memory(numbers * NUMBER, f"Fitting {size * fits:,} coefficients to {problem.rows:,} rows", remedy)


def stored_characters(stored: object) -> int:
    """Of a part of the model's JSON, whose bulk is arrays."""
    if isinstance(stored, dict | list):
        return sum(map(stored_characters, stored.values() if isinstance(stored, dict) else stored))
    return _NUMBER_CHARACTERS * getattr(stored, "size", 1)

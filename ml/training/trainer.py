"""From a table and a planned request to a model, with its metrics and warnings."""

from collections.abc import Sequence

from ml.base.messages import InputError, Notice
from ml.features.labels import Label
from ml.models.problem import Progress, no_progress, stage
from ml.table.cells.columns import Table
from ml.training.fit import fit
from ml.training.options import Request
from ml.training.outcome import Trained
from ml.training.prepare import prepare
from ml.training.race import passed_over
from ml.training.report import report
from ml.training.select import select
from ml.training.split import split


def train(
    table: Table,
    request: Request,
    inherited: Sequence[Label] = (),
    progress: Progress = no_progress,
    validation: Table | None = None,
) -> Trained[Request]:
    """`inherited` are the classes of the version in production, whose order is kept."""
    notices: list[Notice] = []
    prepared = prepare(table, request, inherited, validation, notices)
    divided = split(prepared, request.seed)
    selected_at = 0.7 if divided.folds else 0.0
    recipes = prepared.recipes
    while True:
        selection = select(recipes, divided, stage(progress, 0.0, selected_at), notices)
        try:
            fitted = fit(selection.winner, divided.examples, prepared.features, stage(progress, selected_at, 0.95))
            selection.refuse_constant(fitted.model, divided.examples)
        except InputError as refusal:
            if not selection.losers:
                raise
            # On all the rows, the winner is too large or learns nothing. The others compete again for the score.
            notices.append(passed_over(selection.winner, refusal))
            recipes = selection.losers
        else:
            return report(request, prepared, selection, fitted, notices)

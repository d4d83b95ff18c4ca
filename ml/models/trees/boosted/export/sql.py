"""Boosted trees in SQL."""

from ml.export.sql.answers import select_answer
from ml.export.sql.dialect import MOST_CHARACTERS, Dialect
from ml.export.sql.links import linked
from ml.export.sql.query import SqlOptions, has_room, to_sql
from ml.export.sql.steps import Steps
from ml.models.kind import Outline
from ml.models.model import Model
from ml.models.trees.boosted.export.ensembles import ensembles_by_score
from ml.models.trees.boosted.model import BoostedModel
from ml.models.trees.export.sql_cases import MOST_VALUES, cases_of, require_few_values, sums_of_trees


def fits(outline: Outline) -> bool:
    return outline.facts.size["leaves"] <= MOST_VALUES and has_room(outline.inputs, outline.classes)


def write(model: Model, options: SqlOptions) -> str:
    return to_sql(model, options, model.predictor.used_terms, _query)


def _query(steps: Steps, model: Model) -> str:
    fitted: BoostedModel = model.predictor
    return select_answer(steps, model, linked(steps, fitted.link, boosted_scores(steps.dialect, fitted)))


def boosted_scores(dialect: Dialect, fitted: BoostedModel) -> list[str]:
    require_few_values(len(fitted.grove.leaf_weights))
    each = MOST_CHARACTERS // len(fitted.base)
    return [sums_of_trees(cases_of(dialect, ensemble), each)[0] for ensemble in ensembles_by_score(fitted)]

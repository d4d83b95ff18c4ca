"""A blend in SQL."""

from ml.export.sql.answers import select_answer
from ml.export.sql.links import linked
from ml.export.sql.query import SqlOptions, to_sql
from ml.export.sql.steps import Steps
from ml.models.additive.export import sql as additive_sql
from ml.models.blend.model import BlendModel
from ml.models.kind import Outline
from ml.models.model import Model
from ml.models.trees.boosted.export import sql as boosted_sql


def fits(outline: Outline) -> bool:
    return additive_sql.fits(outline) and boosted_sql.fits(outline)


def write(model: Model, options: SqlOptions) -> str:
    fitted: BlendModel = model.predictor
    return to_sql(model, options, fitted.additive.used_terms + fitted.boosted.used_terms, _query)


def _query(steps: Steps, model: Model) -> str:
    fitted: BlendModel = model.predictor
    free = {f"b{index}": score for index, score in enumerate(boosted_sql.boosted_scores(steps.dialect, fitted.boosted))}
    smooth = additive_sql.additive_scores(steps, fitted.additive, free)
    scores = [f"({one} + {other}) / 2" for one, other in zip(smooth, free, strict=True)]
    return select_answer(steps, model, linked(steps, fitted.boosted.link, scores))

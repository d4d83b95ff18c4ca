"""The plot of one table: which one a request means, and how it is drawn."""

import numpy as np
from pydantic import Field

from ml.base.messages import InputError, quote, quote_some, unknown_column
from ml.models.additive.model import AdditiveModel
from ml.models.additive.plots.curve import curve_plot
from ml.models.additive.plots.heat_map import heat_map
from ml.models.additive.plots.slots import slots_plot
from ml.models.additive.plots.subject import Subject
from ml.models.kind import Outline
from ml.models.model import Model
from ml.models.params import QueryOptions
from ml.plots.wording import class_names, not_applicable


class ShapeOptions(QueryOptions):
    feature: list[str] | None = Field(None, max_length=2)
    """A feature, or two for a pair. By default, the most important table."""
    label: str | None = None
    """Of more than two classes, the one whose score is drawn. By default, the one that the table moves most."""


def shape_plot(model: Model, outline: Outline, options: ShapeOptions) -> str:
    fitted: AdditiveModel = model.predictor
    table, support = fitted.parts()[_chosen_table(model, options.feature)]
    names = class_names(model.classes)
    if options.label is None or len(names) <= 2:
        line = int(np.tensordot(support.rows, table.values**2, len(table.axes)).argmax())
    elif options.label in names:
        line = names.index(options.label)
    else:
        raise InputError("unknown_class", f"There is no class {quote(options.label)}. Use one of {quote_some(names)}.")
    subject = Subject(model, table, support, line, outline.title)
    if len(table.axes) == 2:
        return heat_map(subject)
    # Two knots are a flag, which a line between them would not show.
    is_curve = table.axes[0].kind == "curve" and len(table.axes[0].points) > 2
    return curve_plot(subject) if is_curve else slots_plot(subject)


def _chosen_table(model: Model, names: list[str] | None) -> int:
    fitted: AdditiveModel = model.predictor
    ranked: list[int] = np.argsort(-fitted.variances(), kind="stable").tolist()
    if not ranked:
        raise not_applicable("No feature adds anything to this model, so it has no shape.")
    wanted = [_terms_named(model, name) for name in names or ()]
    for place in ranked:
        if not wanted or _matches(fitted.sum.tables[place].terms, wanted):
            return place
    shapes = [" × ".join(fitted.schema.names[term] for term in fitted.sum.tables[place].terms) for place in ranked]
    raise not_applicable(f"The model has no shape of {quote_some(names or [])}. It has {quote_some(shapes, 30)}.")


def _matches(terms: tuple[int, ...], wanted: list[set[int]]) -> bool:
    """Whether there is a term from each of the wanted sets, in either order."""
    if len(terms) != len(wanted):
        return False
    orders = terms, terms[::-1]
    return any(all(term in named for term, named in zip(order, wanted, strict=True)) for order in orders)


def _terms_named(model: Model, name: str) -> set[int]:
    """A date's name stands for any of its terms, unless one of those has that very name."""
    terms = model.terms
    if name in terms.schema.positions:
        return {terms.schema.positions[name]}
    if name not in model.inputs.positions:
        known = list(dict.fromkeys([*model.inputs.names, *terms.schema.names]))
        raise unknown_column(name, "feature", known, "feature")
    return set(np.flatnonzero(terms.input_of == model.inputs.positions[name]).tolist())

"""A scorecard as a CSV file, with a row for each bin."""

from ml.export.limits import refusal
from ml.models.additive.model import AdditiveModel
from ml.models.additive.shapes import bins_of
from ml.models.additive.wording import slot_labels
from ml.models.kind import Outline
from ml.models.model import Model
from ml.models.params import QueryOptions

NOT_A_SCORECARD = "Only a scorecard is exported as CSV."
_FIELDS = ("points", "low", "high", "rows", "event_rate", "weight_of_evidence")


def to_csv(model: Model, outline: Outline, options: QueryOptions) -> bytes:
    import polars as pl  # A worker that only predicts never needs it.

    from ml.models.answers import write_file

    fitted: AdditiveModel = model.predictor
    if fitted.scale is None:
        raise refusal(f"{NOT_A_SCORECARD} Read this model's tables at …/shapes, or export it as sql, onnx or json.")
    rows = []
    for table, support in fitted.parts():
        feature = fitted.schema.features[table.terms[0]]
        bins, information = bins_of(table, support, feature)
        for label, one in zip(slot_labels(table.axes[0], feature, most_levels=None), bins, strict=True):
            figures = {field: getattr(one, field) for field in _FIELDS}
            rows.append({"feature": feature.name, "bin": label, **figures, "information_value": information})
    bounds = dict.fromkeys(("low", "high"), pl.String)
    return write_file(pl.DataFrame(rows, schema_overrides=bounds, infer_schema_length=None), "csv", spreadsheet=True)

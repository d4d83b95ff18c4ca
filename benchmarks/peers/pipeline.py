"""The scikit-learn pipeline that fits the same model as our logistic regression does to mixed columns."""

import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler


def logistic_pipeline(table: pl.DataFrame, solver: str = "newton-cholesky") -> Pipeline:
    features = table.drop("y")
    numeric = [column.name for column in features if column.dtype != pl.String]
    encoder = make_column_transformer(
        (make_pipeline(StandardScaler(), SimpleImputer(strategy="constant", fill_value=0)), numeric),
        *([(MissingIndicator(), numeric)] if any(column.has_nulls() for column in features[numeric]) else []),
        (OneHotEncoder(handle_unknown="ignore"), features.drop(numeric).columns),
    )
    return make_pipeline(encoder, LogisticRegression(solver=solver, tol=1e-8, max_iter=2000))

"""What the commands and the report call each metric, and each set of rows that a version was measured on."""

from collections.abc import Callable, Mapping
from typing import Any

Block = Mapping[str, Any]

METRIC_TITLES = {
    "log_loss": "Log loss",
    "baseline_log_loss": "  of always the classes' shares",
    "auc": "AUC",
    "gini": "Gini",
    "ks": "KS",
    "average_precision": "Average precision",
    "accuracy": "Accuracy",
    "baseline_accuracy": "  of always the commonest class",
    "balanced_accuracy": "Balanced accuracy",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "rmse": "RMSE",
    "baseline_rmse": "  of always the mean",
    "mae": "MAE",
    "r2": "R²",
}
# Those of a table that has a row for each segment.
SEGMENT_TITLES = {
    "mean_prediction": "Predicted",
    "mean_outcome": "Happened",
    "selection_rate": "Selected",
    "error_rate": "Errors",
    "false_positive_rate": "False pos.",
    "false_negative_rate": "False neg.",
    "log_loss": "Log loss",
    "auc": "AUC",
    "rmse": "RMSE",
    "mae": "MAE",
}
_METHOD_TITLES = {
    "loo": "Leave-one-out",
    "kfold": "Cross-validation",
    "holdout": "Hold-out",
    "forward": "Later periods",
}
_BLOCK_TITLES = {
    "evaluation": "Evaluation",
    "shuffled": "Shuffled",
    "validation": "Validation",
    "out_of_bag": "Out of bag",
    "training": "Training",
}


def titled_blocks(metrics: Mapping[str, Block | None]) -> dict[str, Block]:
    """The blocks of metrics that a version has, by their titles. An evaluation is named after its method."""
    blocks = {}
    for name, title in _BLOCK_TITLES.items():
        if block := metrics.get(name):
            method = block.get("method", "") if name == "evaluation" else ""
            blocks[_METHOD_TITLES.get(method, title)] = block
    return blocks


def metric_rows(blocks: Mapping[str, Block], cell: Callable[[str, Block], str]) -> list[list[str]]:
    """Those of a table with a column for each block. The last counts the rows that were measured."""
    rows = [
        [title, *(cell(name, block) for block in blocks.values())]
        for name, title in METRIC_TITLES.items()
        if any(name in block for block in blocks.values())
    ]
    return [*rows, ["Rows", *(f"{block['rows']:,}" for block in blocks.values())]]

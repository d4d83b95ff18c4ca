"""What the commands and the report call each metric, and each set of rows that a version was measured on."""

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
METHOD_TITLES = {"loo": "Leave-one-out", "kfold": "Cross-validation", "holdout": "Hold-out", "forward": "Later periods"}
BLOCK_TITLES = {
    "evaluation": "Evaluation",
    "shuffled": "Shuffled",
    "validation": "Validation",
    "out_of_bag": "Out of bag",
    "training": "Training",
}

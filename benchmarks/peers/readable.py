"""InterpretML's EBM or optbinning's scorecard with its defaults, in an environment of its own.

Arguments: the peer, the table's two files, its target and task. Prints the fit's seconds and the test score as JSON.
"""

import json
import sys
import time

import pandas as pd
from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor
from optbinning import BinningProcess, Scorecard
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

peer, train_file, test_file, target, task = sys.argv[1:6]
train, test = (pd.read_csv(file, keep_default_na=False, na_values=[""]) for file in (train_file, test_file))
y, truth = train.pop(target), test.pop(target)
if peer == "optbinning":
    y, truth = ((labels == y.max()).astype(int) for labels in (y, truth))
    categories = [name for name in train if not pd.api.types.is_numeric_dtype(train[name])]
    train, test = (rows.astype(dict.fromkeys(categories, object)) for rows in (train, test))
    model = Scorecard(BinningProcess(list(train), categorical_variables=categories), LogisticRegression(max_iter=1000))
else:
    # By default it would leave one core idle.
    model = (ExplainableBoostingRegressor if task == "regression" else ExplainableBoostingClassifier)(n_jobs=-1)
started = time.perf_counter()
model.fit(train, y)
found = {"seconds": time.perf_counter() - started}
if task == "regression":
    found["loss"] = root_mean_squared_error(truth, model.predict(test))
elif peer == "optbinning":
    found["auc"] = roc_auc_score(truth, model.predict_proba(test)[:, 1])
else:
    found["loss"] = log_loss(truth, model.predict_proba(test), labels=model.classes_)
print(json.dumps(found))

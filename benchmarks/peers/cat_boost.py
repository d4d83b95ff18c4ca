"""CatBoost with its defaults, in an environment of its own.

Arguments: its name, the table's two files, its target and task, and any dates. Prints the fit's seconds and the test
loss as JSON.
"""

import json
import sys
import time

import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.metrics import log_loss, root_mean_squared_error

_, train_file, test_file, target, task, *dates = sys.argv[1:]
train, test = (pd.read_csv(file, keep_default_na=False, na_values=[""]) for file in (train_file, test_file))
y, truth = train.pop(target), test.pop(target)
categories = [name for name in train if name not in dates and not pd.api.types.is_numeric_dtype(train[name])]
for rows in (train, test):
    rows[categories] = rows[categories].fillna("").astype(str)
    for name in dates:
        times = pd.to_datetime(rows[name])
        rows[name], rows[f"{name} weekday"], rows[f"{name} day"] = (
            times.astype("int64"),
            times.dt.day_of_week,
            times.dt.day_of_year,
        )
kind = CatBoostRegressor if task == "regression" else CatBoostClassifier
model = kind(cat_features=categories, verbose=False, allow_writing_files=False)
started = time.perf_counter()
model.fit(train, y)
found = {"seconds": time.perf_counter() - started}
if task == "regression":
    found["loss"] = root_mean_squared_error(truth, model.predict(test))
else:
    found["loss"] = log_loss(truth, model.predict_proba(test), labels=model.classes_)
print(json.dumps(found))

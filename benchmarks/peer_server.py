"""FastAPI and scikit-learn, as they are usually put together. Run by `benchmarks.serving`."""

import numpy as np
from fastapi import FastAPI
from pydantic import BaseModel
from sklearn.linear_model import LogisticRegression

from benchmarks.training import classification

model = LogisticRegression(tol=1e-10).fit(*classification(10_000, 20))
app = FastAPI()


class Batch(BaseModel):
    data: list[list[float]]


class Answer(BaseModel):
    predictions: list[int]
    probabilities: list[list[float]]


@app.post("/predict")
def predict(batch: Batch) -> Answer:
    probabilities = model.predict_proba(np.array(batch.data))
    return Answer(predictions=probabilities.argmax(axis=1).tolist(), probabilities=probabilities.tolist())


@app.post("/predict-async")
async def predict_on_the_event_loop(batch: Batch) -> Answer:
    """Faster than the usual `def`, which costs a hop to a thread."""
    return predict(batch)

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


# Async spares it the hop to a thread, which makes it faster than the commoner `def`.
@app.post("/predict")
async def predict(batch: Batch) -> Answer:
    probabilities = model.predict_proba(np.array(batch.data))
    return Answer(predictions=probabilities.argmax(axis=1).tolist(), probabilities=probabilities.tolist())

"""The values in the OpenAPI examples. Sent in order to a new server, the examples work as they stand."""

import hashlib
from importlib.resources import files
from typing import Any

from app.auth.callers import ADMIN
from app.base.ids import derived_id

MODEL = "example"
# Of its versions, in order.
ALGORITHMS = ("logistic", "cart", "additive")
CSV = (files("app") / "demo/data/watermelon_3.0a.csv").read_text("utf-8")
# Made up, to have rows that no example version has seen.
NEW_CSV = "编号,密度,含糖率,好瓜\n18,0.7,0.4,是\n19,0.55,0.3,是\n20,0.3,0.1,否\n21,0.65,0.08,否\n"
DATASET_ID, NEW_DATASET_ID = (
    derived_id("ds", ADMIN.id, hashlib.sha256(text.encode()).hexdigest(), {}) for text in (CSV, NEW_CSV)
)
IDEMPOTENCY_KEY = "first-example"
JOB_ID = derived_id("job", ADMIN.id, IDEMPOTENCY_KEY)


def example(value: object) -> dict[str, Any]:
    return {"example": {"value": value}}

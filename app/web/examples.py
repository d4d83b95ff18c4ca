"""The values in the OpenAPI examples. Sent in order to a new server, the examples work as they stand."""

import hashlib
from importlib.resources import files
from typing import Any

from app.auth.service import ADMIN
from app.ids import derived_id

MODEL = "example"
DATASET_NAME = "watermelon-3.0a"
CSV = (files("app") / "demo/data/watermelon_3.0a.csv").read_text("utf-8")
DATASET_ID = derived_id("ds", ADMIN, hashlib.sha256(CSV.encode()).hexdigest(), {"name": DATASET_NAME})
IDEMPOTENCY_KEY = "first-example"
JOB_ID = derived_id("job", ADMIN, IDEMPOTENCY_KEY)


def example(value: object) -> dict[str, Any]:
    return {"example": {"value": value}}

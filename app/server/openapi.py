"""FastAPI's OpenAPI document, made true to this service and fit for client generators."""

from typing import Any

from pydantic import TypeAdapter

from app.errors import Problem
from app.server.gateway import OPEN_PATHS
from app.web.examples import IDEMPOTENCY_KEY, example
from app.web.responses import PROBLEM_JSON

DESCRIPTION = """
Train, version and serve models that people can read.

Send `Authorization: Bearer KEY` with every request. The examples work as they stand on a new server: upload both data
sets, train both examples (the second without the `Idempotency-Key`), then try the rest, with the deletions last.
"""

_PROBLEM = {"content": {PROBLEM_JSON: {"schema": {"$ref": "#/components/schemas/Problem"}}}}


def complete(document: dict[str, Any]) -> dict[str, Any]:
    schemas = document["components"]["schemas"]
    del schemas["HTTPValidationError"], schemas["ValidationError"]
    problem = TypeAdapter(Problem).json_schema(ref_template="#/components/schemas/{model}")
    schemas |= problem.pop("$defs") | {"Problem": problem}
    document["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for path, operations in document["paths"].items():
        for operation in operations.values():
            operation["security"] = [] if path in OPEN_PATHS else [{"key": []}]
            operation["responses"].pop("422", None)
            operation["responses"]["4XX"] = {"description": "The request cannot be carried out as it is.", **_PROBLEM}
            operation["responses"]["5XX"] = {"description": "The server cannot carry it out now.", **_PROBLEM}
    # Only here, since each request needs its own key. It makes the id of the job in the other examples.
    for parameter in document["paths"]["/v1/models/{model}/train"]["post"]["parameters"]:
        if parameter["in"] == "header":
            parameter["examples"] = example(IDEMPOTENCY_KEY)
    _mark_doubles(document)
    return document


def _mark_doubles(node: object) -> None:
    """Generators take a bare `number` for a 32-bit float."""
    if isinstance(node, dict):
        if node.get("type") == "number":
            node["format"] = "double"
        node = list(node.values())
    for child in node if isinstance(node, list) else ():
        _mark_doubles(child)

"""The client's types say what the OpenAPI document says: the same fields, each with the same type."""

from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

import pytest

from melonserve_client import results, shapes

SCHEMA_NAMES = {"Model": "ModelSummary"}
# What the client puts together itself.
OWN_RESULTS = {results.Result, results.Scored, results.Retrained}
OWN_FIELDS = {"Prediction": {"pieces"}, **{name: {"warnings"} for name in ("Comparison", "Evaluated", "Joined")}}
MAY_BECOME_NONE = {"Prediction": {"id", "explanations", "reasons", "intervals", "points", "kept"}}

RESULTS = [
    kind
    for kind in vars(results).values()
    if isinstance(kind, type) and issubclass(kind, results.Result) and kind not in OWN_RESULTS
]
SCALARS = {str: "string", int: "integer", float: "number", bool: "boolean", NoneType: "null"}


@pytest.fixture(scope="module")
def document(api):
    return api.fetch("/openapi.json")


def choices_of_hint(hint):
    """The members of a union, with each value of a Literal by itself."""
    if get_origin(hint) in (Union, UnionType):
        return [choice for member in get_args(hint) for choice in choices_of_hint(member)]
    return [Literal[value] for value in get_args(hint)] if get_origin(hint) is Literal else [hint]


def choices_of_schema(schema, schemas):
    if "$ref" in schema:
        return choices_of_schema(schemas[schema["$ref"].rpartition("/")[2]], schemas)
    if "anyOf" in schema:
        return [choice for member in schema["anyOf"] for choice in choices_of_schema(member, schemas)]
    return [{"const": value} for value in schema["enum"]] if "enum" in schema else [schema]


def agree(hint, schema, schemas):
    """Each choice on either side has its like on the other. Any stands for what the client leaves untyped."""
    if hint is Any:
        return True
    ours, theirs = choices_of_hint(hint), choices_of_schema(schema, schemas)
    alike = [[choice_agrees(one, other, schemas) for other in theirs] for one in ours]
    return all(map(any, alike)) and all(map(any, zip(*alike, strict=True)))


def choice_agrees(hint, schema, schemas):
    if get_origin(hint) is Literal or "const" in schema:
        return get_args(hint) == (schema.get("const"),)
    if get_origin(hint) is list:
        return schema.get("type") == "array" and agree(get_args(hint)[0], schema["items"], schemas)
    if get_origin(hint) is dict:
        values = schema["properties"].values() if "properties" in schema else [schema.get("additionalProperties")]
        return schema.get("type") == "object" and all(agree(get_args(hint)[1], value, schemas) for value in values)
    if is_typeddict(hint):
        same_required = hint.__required_keys__ == set(schema.get("required", ()))
        return same_required and not disagreements(get_type_hints(hint), schema.get("properties", {}), schemas)
    return SCALARS[hint] == schema.get("type")


def disagreements(hints, properties, schemas):
    both = hints.keys() & properties.keys()
    mistyped = {name for name in both if not agree(hints[name], properties[name], schemas)}
    return (hints.keys() ^ properties.keys()) | mistyped


@pytest.mark.parametrize("result", RESULTS)
def test_a_result_has_the_fields_and_types_of_its_schema(document, result):
    name, schemas = result.__name__, document["components"]["schemas"]
    hints = {field: hint for field, hint in get_type_hints(result).items() if field not in OWN_FIELDS.get(name, ())}
    properties = dict(schemas[SCHEMA_NAMES.get(name, name)]["properties"])
    for field in MAY_BECOME_NONE.get(name, ()):
        properties[field] = {"anyOf": [properties[field], {"type": "null"}]}
    assert disagreements(hints, properties, schemas) == set()


def test_the_options_are_those_of_the_api(document):
    training = document["components"]["schemas"]["TrainRequest"]["properties"]
    assert get_type_hints(shapes.TrainingOptions).keys() == training.keys() - {
        "dataset",
        "challenge",
        "target",
        "validation_dataset",
    }
    reading = {parameter["name"] for parameter in document["paths"]["/v1/datasets"]["post"]["parameters"]}
    assert get_type_hints(shapes.ReadOptions).keys() == reading - {"name"}


@pytest.mark.parametrize(
    "wrong",
    [
        {"revision": str},
        {"revision": int | None},
        {"shadow": int},
        {"canary": shapes.Piece | None},
        {"canary": dict[str, int] | None},
        {"model": Literal["churn"]},
        {"invented": int},
    ],
)
def test_a_wrong_type_is_noticed(document, wrong):
    schemas = document["components"]["schemas"]
    hints = get_type_hints(results.Alias) | wrong
    del hints["alias"]
    assert disagreements(hints, schemas["Alias"]["properties"], schemas) == {"alias", *wrong}

import json
import re

import jsonschema


def operations(document):
    return [
        (method, path, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]


def examples(holder):
    return [example["value"] for example in holder.get("examples", {}).values()]


def test_every_example_works_and_its_answer_fits_the_schema(server):
    api = server.start().api
    document = api.fetch("/openapi.json")
    # In the document's order, but with deletions last and from the inside out.
    for method, path, operation in sorted(operations(document), key=lambda o: (o[0] == "delete") * (1000 - len(o[1]))):
        given = {place: {} for place in ("path", "query", "header")}
        for parameter in operation.get("parameters", []):
            assert examples(parameter) or not parameter["required"]
            for value in examples(parameter):
                given[parameter["in"]][parameter["name"]] = value
        content = operation.get("requestBody", {}).get("content", {})
        bodies = [(kind, body) for kind, media in content.items() for body in examples(media)]
        assert bodies or not content
        for kind, body in bodies or [("", "")]:
            headers = {**given["header"], "content-type": kind}
            text = body if isinstance(body, str) else json.dumps(body)
            response = api.request(
                method, path.format(**given["path"]), params=given["query"], headers=headers, content=text
            )
            assert response.is_success, (operation["operationId"], response.text)
            described = operation["responses"][str(response.status_code)].get("content", {})
            if response.headers.get("content-type") == "application/json" and response.content:
                schema = described["application/json"]["schema"]
                jsonschema.validate(response.json(), {**schema, "components": document["components"]})
            given["header"] = {}


def test_the_document_suits_client_generators(api):
    document = api.fetch("/openapi.json")
    ids = [operation["operationId"] for _, _, operation in operations(document)]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"[a-z]+(_[a-z]+){0,2}", name) for name in ids)
    schemas, text = document["components"]["schemas"], json.dumps(document)
    assert set(re.findall(r'"\$ref": "([^"]+)"', text)) == {f"#/components/schemas/{name}" for name in schemas}
    assert text.count('"type": "number"') == text.count('"format": "double"')
    assert {"l2", "max_depth"} <= schemas["Params"]["properties"].keys()

import json
import re
import subprocess
import sys

import jsonschema

from tests.support.server import KEY

NEED_AN_EARLIER_ANSWER = ("send_feedback", "get_key", "revoke_key")


def operations(document):
    return [
        (method, path, operation)
        for path, methods in document["paths"].items()
        for method, operation in methods.items()
    ]


def examples(holder):
    return [example["value"] for example in holder.get("examples", {}).values()]


def send_examples(api, deletions):
    document = api.fetch("/openapi.json")
    # In the document's order, but with deletions last and from the inside out.
    for method, path, operation in sorted(operations(document), key=lambda o: (o[0] == "delete") * (1000 - len(o[1]))):
        if operation["operationId"] in NEED_AN_EARLIER_ANSWER or (method == "delete") != deletions:
            continue
        given = {place: {} for place in ("path", "query", "header")}
        for parameter in operation.get("parameters", []):
            assert examples(parameter) or not parameter["required"]
            for value in examples(parameter):
                given[parameter["in"]][parameter["name"]] = value
        content = operation.get("requestBody", {}).get("content", {})
        bodies = [(kind, body) for kind, media in content.items() for body in examples(media)]
        assert bodies or not operation.get("requestBody", {}).get("required")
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


def test_every_example_works_and_its_answer_fits_the_schema(server):
    server.start()
    send_examples(server.api, deletions=False)
    send_examples(server.api, deletions=True)


def test_generated_requests_find_no_failure_and_no_answer_that_breaks_its_schema(server):
    send_examples(server.start().api, deletions=False)
    checks = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
    command = [sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json", "--checks", checks]
    command += ["--header", f"Authorization: Bearer {KEY}", "--seed", "1", "--max-examples", "5", "--no-shrink"]
    command += ["--phases", "fuzzing", "--suppress-health-check", "all", "--generation-database", "none"]
    # Deletions come last, so that the rest meet a model that exists.
    for choice in ("--exclude-method", "--include-method"):
        run = subprocess.run([*command, choice, "DELETE"], cwd=server.folder, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout


def test_the_document_suits_client_generators(api):
    document = api.fetch("/openapi.json")
    ids = [operation["operationId"] for _, _, operation in operations(document)]
    assert len(set(ids)) == len(ids)
    assert all(re.fullmatch(r"[a-z]+(_[a-z]+){0,2}", name) for name in ids)
    schemas, text = document["components"]["schemas"], json.dumps(document)
    assert set(re.findall(r'"\$ref": "([^"]+)"', text)) == {f"#/components/schemas/{name}" for name in schemas}
    # Generators name a class by its title, and FastAPI makes only the keys unique.
    assert [schema["title"] for schema in schemas.values()] == list(schemas)
    assert text.count('"type": "number"') == text.count('"format": "double"')
    assert {"l2", "max_depth"} <= schemas["Params"]["properties"].keys()

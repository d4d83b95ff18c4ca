"""The client that openapi-python-client makes from the OpenAPI document."""

import io
import json
import re
import subprocess
import sys
from importlib import import_module

import pytest

from tests.support.data import ROW, mixed, to_csv
from tests.support.server import KEY


@pytest.fixture
def generated(api, tmp_path, monkeypatch):
    """The document and what the generator said of it. Its package can be imported as `generated`."""
    document = api.fetch("/openapi.json")
    (tmp_path / "openapi.json").write_text(json.dumps(document))
    # The hooks only format the code.
    (tmp_path / "config.yml").write_text("post_hooks: []")
    command = [sys.executable, "-m", "uv", "tool", "run", "--quiet", "--python", sys.executable]
    command += ["openapi-python-client==0.29.1", "generate", "--path", "openapi.json", "--config", "config.yml"]
    run = subprocess.run(
        [*command, "--meta", "none", "--output-path", "generated"], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    monkeypatch.syspath_prepend(tmp_path)
    return document, run.stdout + run.stderr


def test_a_generated_client_has_every_route_and_schema_and_reads_whole_answers(generated, api, name, tmp_path):
    document, said = generated
    routes = {path.stem: f"generated.api.{path.parent.name}.{path.stem}" for path in tmp_path.glob("*/api/*/[a-z]*.py")}
    assert routes.keys() == {one["operationId"] for path in document["paths"].values() for one in path.values()}
    shapes = import_module("generated.models")
    assert [title for title in document["components"]["schemas"] if not hasattr(shapes, title)] == []
    # It knows no CSV, Parquet, Arrow or SVG, and has nothing else to warn of.
    assert len(re.findall(r"^(?:WARNING|ERROR|Unable)", said, re.MULTILINE)) == said.count("Unsupported content")

    def call(operation, *path, **options):
        answer = import_module(routes[operation]).sync_detailed(*path, client=client, **options)
        assert answer.status_code < 300, answer.content
        sent = json.loads(re.sub(rb'(\d)Z"', rb'\1+00:00"', answer.content))
        assert answer.parsed.to_dict() == sent, operation
        return answer.parsed

    with import_module("generated").AuthenticatedClient(
        str(api.base_url), KEY, httpx_args={"trust_env": False}
    ) as client:
        dataset = call("upload_dataset", body=import_module("generated.types").File(io.BytesIO(to_csv(mixed()))))
        for algorithm in ("logistic", "cart"):
            request = shapes.TrainRequest.from_dict({"dataset": dataset.id, "target": "y", "algorithm": algorithm})
            job = call("train_model", name, body=request, wait=120)
            assert call("get_version", name, str(job.version)).algorithm == algorithm
        call("get_coefficients", name, "1")
        call("get_tree", name, "2")
        for operation in ("get_model", "list_versions", "describe_model", "describe_model_config", "get_performance"):
            call(operation, name)
        rows = shapes.PredictJsonNamedRows.from_dict({"rows": [ROW]})
        assert call("predict", name, body=rows, explain=True).probabilities == api.predict(name, [ROW])["probabilities"]
        seen = call("get_alias", name, "production").revision
        moved = call("set_alias", name, "production", body=shapes.AliasMove(version=2, expected_revision=seen))
        back = call("roll_back_alias", name, "production", body=shapes.Rollback(expected_revision=moved.revision))
        assert (moved.version, back.version) == (2, 1)
        assert import_module(routes["get_model"]).sync("absent", client=client).code == "model_not_found"

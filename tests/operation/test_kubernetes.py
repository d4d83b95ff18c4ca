"""The manifests, as far as they can be checked without a cluster."""

import httpx
import kubernetes_validate
import pytest
import yaml

from app.base.settings import Settings
from tests.support.data import ROOT
from tests.support.server import Server, run_command

MANIFESTS = {path.name: list(yaml.safe_load_all(path.read_text())) for path in ROOT.glob("deploy/kubernetes/*.yaml")}
each_manifest = pytest.mark.parametrize("name", ["single.yaml", "cluster.yaml"])
# What a Service named melonserve puts into its namespace's pods, after MELONSERVE_.
SERVICE_LINKS = {
    "service_host": "10.96.0.7",
    "service_port": "8000",
    "service_port_http": "8000",
    "port": "tcp://10.96.0.7:8000",
    "port_8000_tcp": "tcp://10.96.0.7:8000",
    "port_8000_tcp_proto": "tcp",
    "port_8000_tcp_port": "8000",
    "port_8000_tcp_addr": "10.96.0.7",
}


def specs(name, *kinds):
    return [resource["spec"] for resource in MANIFESTS[name] if resource["kind"] in kinds]


def workloads(name):
    return specs(name, "Deployment", "StatefulSet")


def container(workload):
    (only,) = workload["template"]["spec"]["containers"]
    return only


def selected(name, labels):
    (only,) = (one for one in workloads(name) if labels.items() <= one["template"]["metadata"]["labels"].items())
    return only


def served(name):
    (service,) = specs(name, "Service")
    return container(selected(name, service["selector"]))


@each_manifest
@pytest.mark.parametrize("release", ["1.25", "1.37"])
def test_the_manifests_fit_the_schemas(name, release):
    for resource in MANIFESTS[name]:
        assert kubernetes_validate.validate(resource, release, strict=True) == release
    misspelt = {**MANIFESTS[name][1], "spec": {**workloads(name)[0], "replica": 1}}
    with pytest.raises(kubernetes_validate.ValidationError, match="replica"):
        kubernetes_validate.validate(misspelt, release, strict=True)


@each_manifest
def test_the_service_leads_to_the_servers_port(name):
    (service,), server = specs(name, "Service"), served(name)
    assert server["args"] == ["serve"]
    assert server["ports"] == [
        {"name": port["targetPort"], "containerPort": Settings.model_fields["port"].default}
        for port in service["ports"]
    ]
    for budget in specs(name, "PodDisruptionBudget"):
        assert container(selected(name, budget["selector"]["matchLabels"])) is server


@each_manifest
def test_each_workload_names_its_own_pods_and_real_volumes_and_settings(name):
    settings = {f"MELONSERVE_{setting.upper()}" for setting in Settings.model_fields}
    for workload in workloads(name):
        assert selected(name, workload["selector"]["matchLabels"]) is workload
        volumes = workload["template"]["spec"].get("volumes", [])
        volumes = volumes + [claim["metadata"] for claim in workload.get("volumeClaimTemplates", [])]
        assert container(workload)["volumeMounts"] == [{"name": one["name"], "mountPath": "/data"} for one in volumes]
        assert {variable["name"] for variable in container(workload)["env"]} <= settings


def test_the_probes_pass_with_no_key_beside_a_service_named_melonserve(tmp_path):
    probes = [served(name)[f"{kind}Probe"] for name in MANIFESTS for kind in ("startup", "readiness", "liveness")]
    # With no --port to overrule the Service's.
    migrated = run_command("migrate", data_dir=tmp_path / "data", **SERVICE_LINKS)
    assert migrated.returncode == 0, migrated.stderr
    with Server(tmp_path).start(**SERVICE_LINKS) as server:
        for probe in probes:
            assert probe["httpGet"]["port"] == "http"
            # A kubelet names the pod's own address.
            request = httpx.Request("GET", server.url + probe["httpGet"]["path"], headers={"Host": "10.244.0.5:8000"})
            assert server.api.send(request).status_code == 200

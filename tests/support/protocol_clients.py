"""Asks a server through Triton's and KServe's clients, in an environment of their own, and prints the answers."""

import asyncio
import json
import sys

import kserve
import numpy as np
import tritonclient.http as triton
from kserve.protocol.infer_type import RequestedOutput

address, key, tables = json.load(sys.stdin)
headers = {"Authorization": f"Bearer {key}"}
OUTPUTS = ("predictions", "probabilities")
CONFIG_TYPES = {"BYTES": "TYPE_STRING", "FP64": "TYPE_FP64", "INT64": "TYPE_INT64"}


def tensors(table, encode):
    for name, values in table.items():
        if any(isinstance(value, str) for value in values):
            yield name, "BYTES", np.array([encode(value or "") for value in values], object)
        else:
            yield name, "FP64", np.array(values, np.float64)


def plain(array):
    return [item.decode() if isinstance(item, bytes) else item for item in array.tolist()]


def ask_triton(model, table, binary, compression=None):
    client = triton.InferenceServerClient(address)
    assert client.is_server_live()
    assert client.is_server_ready()
    assert client.is_model_ready(model, "1", headers)
    assert client.get_server_metadata(headers)["name"] == "melonserve"
    assert client.get_model_metadata(model, headers=headers)["versions"] == ["1"]
    assert model in [entry["name"] for entry in client.get_model_repository_index(headers)]
    inputs = [
        triton.InferInput(name, array.shape, kind).set_data_from_numpy(array, binary)
        for name, kind, array in tensors(table, str.encode)
    ]
    outputs = None if binary else [triton.InferRequestedOutput(name, binary_data=False) for name in OUTPUTS]
    result = client.infer(
        model, inputs, outputs=outputs, headers=dict(headers), request_compression_algorithm=compression
    )
    return [plain(result.as_numpy(name)) for name in OUTPUTS]


def ask_triton_by_config(model, table):
    """As a generic caller does, which knows the tensors only from the configuration."""
    client = triton.InferenceServerClient(address)
    config = client.get_model_config(model, headers=headers)
    assert client.get_model_config(model, "1", headers) == config
    assert (config["name"], config["max_batch_size"]) == (model, 0)
    if "input" in table:
        table = {f"x{place}": column for place, column in enumerate(zip(*table["input"], strict=True))}
    inputs = []
    for wanted, (name, kind, array) in zip(config["input"], tensors(table, str.encode), strict=True):
        assert wanted == {"name": name, "data_type": CONFIG_TYPES[kind], "dims": [-1]}
        inputs.append(triton.InferInput(name, array.shape, kind).set_data_from_numpy(array))
    result = client.infer(model, inputs, headers=dict(headers))
    for output in config["output"]:
        given = result.get_output(output["name"])
        assert (output["data_type"], output["dims"]) == (CONFIG_TYPES[given["datatype"]], [-1, *given["shape"][1:]])
    return [plain(result.as_numpy(output["name"])) for output in config["output"]]


async def ask_kserve(model, table, binary, outputs=None):
    client, url = kserve.InferenceRESTClient(kserve.RESTConfig(protocol="v2")), f"http://{address}"
    assert await client.is_server_live(url)
    assert await client.is_server_ready(url)
    assert await client.is_model_ready(url, model, headers=dict(headers))
    inputs = []
    for name, kind, array in tensors(table, str.encode):
        inputs.append(kserve.InferInput(name, list(array.shape), kind))
        inputs[-1].set_data_from_numpy(array, binary_data=binary)
    request = kserve.InferRequest(model, inputs, request_outputs=outputs)
    result = await client.infer(url, request, model, headers=dict(headers))
    return [plain(output.as_numpy()) for output in result.outputs]


in_binary = [RequestedOutput(name, {"binary_data": True}) for name in OUTPUTS]
answers = {
    model: [
        ask_triton_by_config(model, table),
        *(ask_triton(model, table, *mode) for mode in ([True], [False], [True, "gzip"], [True, "deflate"])),
        *(asyncio.run(ask_kserve(model, table, *mode)) for mode in ([True], [False], [True, in_binary])),
    ]
    for model, table in tables.items()
}
print(json.dumps(answers))

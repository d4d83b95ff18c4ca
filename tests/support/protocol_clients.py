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
        *(ask_triton(model, table, *mode) for mode in ([True], [False], [True, "gzip"], [True, "deflate"])),
        *(asyncio.run(ask_kserve(model, table, *mode)) for mode in ([True], [False], [True, in_binary])),
    ]
    for model, table in tables.items()
}
print(json.dumps(answers))

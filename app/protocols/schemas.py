"""The shapes of the Open Inference Protocol, and of MLflow's scoring protocol."""

from typing import Any, Literal, NotRequired

from pydantic import BaseModel, ConfigDict, with_config
from typing_extensions import TypedDict

from app.protocols.tensors import Datatype, Tensor, TensorParameters
from ml.features.labels import Label


@with_config(ConfigDict(strict=True))
class RequestParameters(TypedDict, total=False):
    binary_data_output: bool
    strict: bool


@with_config(ConfigDict(strict=True))
class WantedOutput(TypedDict):
    name: Literal["predictions", "probabilities"]
    parameters: NotRequired[TensorParameters | None]


@with_config(ConfigDict(strict=True))
class InferenceRequest(TypedDict):
    """One input for each feature, under its name; or one matrix with the features in the order of the metadata."""

    inputs: list[Tensor]
    id: NotRequired[str | None]
    parameters: NotRequired[RequestParameters | None]
    outputs: NotRequired[list[WantedOutput] | None]


class InferenceResponse(BaseModel, use_attribute_docstrings=True):
    model_name: str
    model_version: str
    id: str
    parameters: dict[str, str]
    """`prediction_id`, and as JSON text the `classes` and any `warnings`."""
    outputs: list[Tensor]


class TensorMetadata(BaseModel):
    name: str
    datatype: Datatype
    shape: list[int]


class ModelMetadata(BaseModel):
    name: str
    versions: list[str]
    platform: str
    inputs: list[TensorMetadata]
    outputs: list[TensorMetadata]


class TensorConfig(BaseModel):
    name: str
    data_type: str
    dims: list[int]

    @classmethod
    def of(cls, tensor: TensorMetadata) -> "TensorConfig":
        data_type = "STRING" if tensor.datatype == "BYTES" else tensor.datatype
        return cls(name=tensor.name, data_type=f"TYPE_{data_type}", dims=tensor.shape)


class ModelConfig(BaseModel, use_attribute_docstrings=True):
    """The metadata in the words of Triton's `ModelConfig`."""

    name: str
    platform: str
    backend: str
    max_batch_size: int
    """Always 0, which says that `dims` are whole shapes. Their -1 stands for any number of rows."""
    input: list[TensorConfig]
    output: list[TensorConfig]

    @classmethod
    def of(cls, metadata: ModelMetadata) -> "ModelConfig":
        return cls(
            name=metadata.name,
            platform=metadata.platform,
            backend=metadata.platform,
            max_batch_size=0,
            input=list(map(TensorConfig.of, metadata.inputs)),
            output=list(map(TensorConfig.of, metadata.outputs)),
        )


class ServerMetadata(BaseModel):
    name: str
    version: str
    extensions: list[str]


class IndexRequest(BaseModel):
    ready: bool = False


class IndexEntry(BaseModel):
    name: str
    version: str
    state: Literal["READY"] = "READY"
    reason: str = ""


class V2Error(BaseModel):
    error: str


class Invocation(BaseModel):
    """Exactly one of the first four. `{"params": {"predict_method": "predict_proba"}}` gives probabilities.

    Other keys are ignored.
    """

    dataframe_split: dict[str, Any] | None = None
    dataframe_records: list[dict[str, Any]] | None = None
    instances: list[Any] | None = None
    inputs: dict[str, Any] | list[Any] | None = None
    params: dict[str, str] | None = None


class Invoked(BaseModel):
    predictions: list[Label] | list[list[float]]


class MlflowError(BaseModel):
    error_code: str
    message: str

"""/v2 and /mlflow"""

from typing import Annotated, Any

from fastapi import Query, Request, Response
from fastapi.responses import PlainTextResponse

from app import __version__
from app.base.names import VERSION_REF
from app.health.service import readiness
from app.prediction.endpoints import respond
from app.prediction.lanes import LOOK_UPS
from app.prediction.schemas import PredictOptions
from app.protocols.mlflow import INVOKE_PATH, Mlflow
from app.protocols.open_inference import INFER_PATH, INFER_VERSION_PATH, OpenInference, describe
from app.protocols.schemas import (
    IndexEntry,
    IndexRequest,
    InferenceResponse,
    Invoked,
    ModelConfig,
    ModelMetadata,
    ServerMetadata,
)
from app.registry import service as registry
from app.registry.aliases import PRODUCTION
from app.registry.endpoints import Models
from app.web.context import Calling, ModelName, Service, VersionRef
from app.web.examples import example
from app.web.formats import file_contents
from app.web.routing import make_router, needs

router = make_router("Standard protocols")

# Callers choose the form of their requests by it, so it is MLflow's number and not ours.
_MLFLOW_RELEASE = "3.19.0"


def _body(schema: str, value: object, files: dict[str, Any]) -> dict[str, Any]:
    json = {"schema": {"$ref": f"#/components/schemas/{schema}"}, "examples": example(value)}
    return {"requestBody": {"required": True, "content": {"application/json": json, **files}}}


_BINARY = {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
_MATRIX = {"name": "rows", "datatype": "FP64", "shape": [1, 2], "data": [0.697, 0.46]}
_INFER: dict[str, Any] = {
    "response_model": InferenceResponse,
    "responses": {200: {"content": _BINARY}},
    "openapi_extra": _body("InferenceRequest", {"inputs": [_MATRIX]}, _BINARY),
}
_INVOKE = _body("Invocation", {"dataframe_records": [{"密度": 0.697, "含糖率": 0.46}]}, file_contents("csv", "parquet"))


@router.get("/v2")
@needs("predict")
async def describe_server() -> ServerMetadata:
    """The Open Inference Protocol's server metadata."""
    return ServerMetadata(
        name="melonserve", version=__version__, extensions=["binary_tensor_data", "model_configuration"]
    )


@router.get("/v2/health/live")
@needs(None)
async def check_inference_live() -> dict[str, bool]:
    """Whether the process answers."""
    return {"live": True}


@router.get("/v2/health/ready")
@needs(None)
async def check_inference_ready(context: Service) -> dict[str, bool]:
    """Whether the server can predict."""
    await readiness(context.database, context.stopping.is_set())
    return {"ready": True}


@router.get("/v2/models/{model}")
@needs("predict")
def describe_model(model: ModelName, context: Service, models: Models) -> ModelMetadata:
    """The inputs and outputs of the version in production."""
    return describe_version(model, PRODUCTION, context, models)


@router.get("/v2/models/{model}/versions/{ref}")
@needs("predict")
def describe_version(model: ModelName, ref: VersionRef, context: Service, models: Models) -> ModelMetadata:
    """A version's inputs and outputs."""
    loaded = models.get(model, ref)
    with context.database.read() as session:
        return describe(loaded, registry.version_numbers(session, model))


@router.get("/v2/models/{model}/config")
@needs("predict")
def describe_model_config(model: ModelName, context: Service, models: Models) -> ModelConfig:
    """Triton's configuration of the version in production."""
    return describe_version_config(model, PRODUCTION, context, models)


@router.get("/v2/models/{model}/versions/{ref}/config")
@needs("predict")
def describe_version_config(model: ModelName, ref: VersionRef, context: Service, models: Models) -> ModelConfig:
    """Triton's configuration of a version."""
    return ModelConfig.of(describe_version(model, ref, context, models))


@router.get("/v2/models/{model}/ready")
@needs("predict")
def check_model_ready(model: ModelName, models: Models) -> dict[str, str | bool]:
    """Loads the version in production."""
    return check_version_ready(model, PRODUCTION, models)


@router.get("/v2/models/{model}/versions/{ref}/ready")
@needs("predict")
def check_version_ready(model: ModelName, ref: VersionRef, models: Models) -> dict[str, str | bool]:
    """Loads a version."""
    return {"name": models.get(model, ref).name, "ready": True}


@router.post(INFER_PATH, **_INFER)
@needs("predict")
async def infer(model: ModelName, request: Request) -> Response:
    """Predict with the version in production. Tensors may be JSON or binary."""
    return await respond(request, OpenInference, model, PredictOptions())


@router.post(INFER_VERSION_PATH, **_INFER)
@needs("predict")
async def infer_with_version(model: ModelName, ref: VersionRef, request: Request) -> Response:
    """Predict with a version or an alias."""
    return await respond(request, OpenInference, model, PredictOptions(version=ref))


@router.post("/v2/repository/index")
@needs("predict")
def index_repository(context: Service, caller: Calling, request: IndexRequest | None = None) -> list[IndexEntry]:
    """Each model that has a version in production."""
    serving = registry.in_production(context.database, caller)
    return [IndexEntry(name=name, version=str(number)) for name, number in serving]


@router.post(INVOKE_PATH, response_model=Invoked, openapi_extra=_INVOKE)
@needs("predict")
async def invoke(model: ModelName, options: Annotated[PredictOptions, Query()], request: Request) -> Response:
    """Predict as `mlflow models serve` does."""
    return await respond(request, Mlflow, model, options)


@router.get("/mlflow/{model}/ping", name="check_mlflow_ping", response_class=PlainTextResponse)
@router.get("/mlflow/{model}/health", response_class=PlainTextResponse)
@needs("predict")
async def check_mlflow_health(
    model: ModelName, context: Service, models: Models, version: Annotated[str, Query(pattern=VERSION_REF)] = PRODUCTION
) -> str:
    """An empty line, if the server can predict and the version loads."""
    await check_inference_ready(context)
    await LOOK_UPS.run(models.get, model, version)
    return "\n"


@router.get("/mlflow/{model}/version", response_class=PlainTextResponse)
@needs("predict")
async def describe_mlflow_version(model: ModelName) -> str:
    """The release of MLflow whose scoring protocol this follows."""
    return _MLFLOW_RELEASE

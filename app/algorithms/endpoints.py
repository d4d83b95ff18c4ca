"""/v1/algorithms"""

from app.algorithms.schemas import Algorithm, AlgorithmList
from app.web.routing import make_router, needs
from ml.models.kinds import algorithms, kind_name_of

router = make_router("Training", "/v1/algorithms")


@router.get("")
@needs("predict")
def list_algorithms() -> AlgorithmList:
    """What a training request may name in `algorithm`, besides `auto`, and the settings that each takes."""
    items = [
        Algorithm(
            name=name,
            kind=kind_name_of(name),
            description=algorithm.description,
            tasks=list(algorithm.tasks),
            readable=algorithm.readable,
            updatable=algorithm.update is not None,
            params=algorithm.params.model_json_schema(),
        )
        for name, algorithm in algorithms().items()
    ]
    return AlgorithmList(items=items)

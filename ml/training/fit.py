"""The fourth step of training: the chosen recipe, on all the rows."""

from ml.base.memory import require_memory, storing_bytes
from ml.features.schema import Feature
from ml.models.problem import Fit, Progress
from ml.training.examples import Examples
from ml.training.pipeline import Fitted, Recipe, fit_model


def fit(recipe: Recipe, examples: Examples, features: list[Feature], progress: Progress) -> Fitted:
    """Refused unless there is also the memory to score the model and to store it."""
    fitted = fit_model(recipe, examples, features, progress)
    examples.require_room_for_outputs(len(examples.target))
    require_room_to_store(fitted.fit)
    return fitted


def require_room_to_store(learned: Fit) -> None:
    require_memory(storing_bytes(learned.stored_characters), "Storing the model", "Make it simpler")

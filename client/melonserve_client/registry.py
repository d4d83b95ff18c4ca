"""Models and their versions: reading, exporting, importing and drawing them."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from melonserve_client.datasets import Data, Datasets
from melonserve_client.errors import MelonserveError
from melonserve_client.estimators import file_of
from melonserve_client.files import Body
from melonserve_client.notebook import main_picture
from melonserve_client.results import Model, Version
from melonserve_client.shapes import Label, ReadOptions, Ref
from melonserve_client.transport import parsed, path, stated


class Registry(Datasets):
    def models(self) -> list[Model]:
        return list(map(Model, self._items(path("models"))))

    def model(self, model: str) -> Model:
        return Model(self._get(path("models", model)))

    def versions(self, model: str) -> list[Version]:
        return [Version(fields, self._draw) for fields in self._items(path("models", model, "versions"))]

    def version(self, model: str, version: Ref = "production") -> Version:
        return Version(self._get(_of(model, version)), self._draw)

    def describe(
        self,
        model: str,
        description: str | None = None,
        *,
        version: Ref | None = None,
        tags: Sequence[str] | None = None,
    ) -> Model | Version:
        """Give the model, or one of its versions, a description or tags. What is not given stays as it is."""
        change = stated({"description": description, "tags": None if tags is None else list(tags)})
        if version is None:
            return Model(self._call("PATCH", path("models", model), change)) if change else self.model(model)
        return Version(self._call("PATCH", _of(model, version), change), self._draw)

    def report(self, model: str, version: Ref = "production") -> str:
        """One HTML page about the version, for whoever must approve it."""
        return self._send("GET", _of(model, version, "report")).text

    def schema(self, model: str, version: Ref = "production") -> dict[str, Any]:
        """The JSON Schema of one input row."""
        return dict(self._get(_of(model, version, "schema")))

    def view(self, model: str, name: str, version: Ref = "production", **options: str | int | None) -> dict[str, Any]:
        """One of the documents in the version's `views`. The options are the document's own."""
        return dict(self._get(_of(model, version, name), **options))

    def coefficients(self, model: str, version: Ref = "production") -> dict[str, Any]:
        """A logistic model's `terms`, with what they are measured against."""
        return self.view(model, "coefficients", version)

    def tree(self, model: str, version: Ref = "production", *, index: int = 0) -> dict[str, Any]:
        """A tree's `nodes`, of which the first is the root. `index` picks one of a forest's."""
        return self.view(model, "tree", version, index=index)

    def export(
        self, model: str, format: str = "json", *, version: Ref = "production", **options: str | int | None
    ) -> bytes:
        """One of the version's `exports`. The options are the format's own, such as `dialect` for SQL."""
        return self._send("GET", _of(model, version, "export"), {"format": format, **options}).content

    def import_model(
        self,
        model: str,
        file: Any,
        *,
        target: str | None = None,
        classes: Sequence[Label] | None = None,
        features: Sequence[str] | None = None,
        data: Data | None = None,
        read: ReadOptions | None = None,
    ) -> Version:
        """A model file, or a fitted model of XGBoost, LightGBM or scikit-learn, as the model's next version.

        `target`, `classes` and `features` name what another library's model does not. `data` is the table that it
        learned from, which drift is measured against.
        """
        if (body := Body.of(file)) is None:
            content, own_classes = file_of(file)
            body, classes = Body(content), own_classes if classes is None else classes
        query = {
            "target": target,
            "classes": None if classes is None else list(map(str, classes)),
            "features": None if features is None else list(features),
            "dataset": None if data is None else self._stored(data, read).id,
        }
        answer = self._send("POST", path("models", model, "import"), query, body, body.headers(), repeatable=False)
        return Version(parsed(answer), self._draw)

    def plot(self, model: str, kind: str, *, version: Ref = "production", **options: str | int | None) -> str:
        """An SVG, such as one of the version's `plots`. The options are the plot's own, such as `depth` for a tree."""
        return self._send("GET", _of(model, version, "plots", f"{kind}.svg"), options).text

    def scatter(
        self,
        data: Data,
        *,
        x: str | None = None,
        y: str | None = None,
        color: str | None = None,
        read: ReadOptions | None = None,
    ) -> str:
        """An SVG of two columns of a table, coloured by a third."""
        with self._lent(data, read) as dataset:
            place = path("datasets", dataset.id, "plots", "scatter.svg")
            return self._send("GET", place, {"x": x, "y": y, "color": color}).text

    def delete_version(self, model: str, version: Ref) -> None:
        # A retry must not find another version under `latest`.
        self._send("DELETE", _of(model, self._number(model, version)))

    def delete_model(self, model: str, *, force: bool = False) -> None:
        self._send("DELETE", path("models", model), {"force": force})

    def _draw(self, version: Version) -> str | None:
        """A notebook shows the summary alone if the server is gone, or this client has been closed."""
        if (kind := main_picture(version)) and not self._http.is_closed:
            with suppress(MelonserveError):
                return self.plot(version.model, kind, version=version.version)
        return None

    def _number(self, model: str, version: Ref) -> int:
        return version if isinstance(version, int) else self.version(model, version).version


def _of(model: str, version: Ref, *rest: str) -> str:
    return path("models", model, "versions", version, *rest)

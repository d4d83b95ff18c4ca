"""The shapes of requests to export and to import."""

from typing import TYPE_CHECKING, Literal

from ml.importing.foreign import Naming
from ml.models.kinds import all_kinds
from ml.models.merging import merged
from ml.models.params import QueryOptions

# Besides `json`, which every version has.
EXPORTS = {name: export for kind in all_kinds() for name, export in kind.exports.items()}

if TYPE_CHECKING:
    Format = str
    _OfAnyFormat = QueryOptions
else:
    Format = Literal[("json", *EXPORTS)]
    _OfAnyFormat = merged("OfAnyFormat", QueryOptions, {name: export.options for name, export in EXPORTS.items()})


class ExportOptions(_OfAnyFormat):
    format: Format = "json"
    """`json` is the file that `import` takes. A version's `exports` lists the others that it has."""


class ImportOptions(Naming):
    dataset: str | None = None
    """The data set that the model learned from. With it, the version has drift and dependence plots."""

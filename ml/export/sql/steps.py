"""A calculation on one row, as a chain of common table expressions."""

from collections.abc import Iterable, Mapping

from ml.export.sql.dialect import Dialect


class Steps:
    """Each step selects from the one before."""

    def __init__(self, dialect: Dialect, source: str = "") -> None:
        self.dialect, self._source = dialect, source
        self._steps: list[str] = []

    def add(self, name: str, columns: Mapping[str, str], keep: bool = False) -> None:
        selected = ",\n    ".join(["*"] * keep + [f"{value} AS {alias}" for alias, value in columns.items()])
        source = f"\n  FROM {self._source}" if self._source else ""
        self._steps.append(f"{name} AS (\n  SELECT\n    {selected or '1'}{source} {self.dialect.fence}\n)")
        self._source = name

    def add_numbered(self, name: str, prefix: str, values: Iterable[str], keep: bool = False) -> list[str]:
        """Gives the names of the new columns."""
        columns = {f"{prefix}{position}": value for position, value in enumerate(values)}
        self.add(name, columns, keep)
        return list(columns)

    def select(self, value: str) -> str:
        return f"WITH {', '.join(self._steps)}\nSELECT {value}\nFROM {self._source}"

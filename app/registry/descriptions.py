"""What people say of models and versions: all that can change about a version."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.db.tables import DescriptionRow
from app.registry.schemas import Annotations

# In the place of a version's number.
OF_MODEL = 0


def describe(session: Session, name: str, number: int, change: Annotations) -> None:
    if change.description is None and change.tags is None:
        return
    row = session.get(DescriptionRow, (name, number)) or DescriptionRow(model=name, version=number, tags=[])
    if change.description is not None:
        row.description = change.description.strip() or None
    if change.tags is not None:
        row.tags = list(dict.fromkeys(change.tags))
    session.add(row)


def descriptions(
    session: Session, names: Collection[str], numbers: Collection[int]
) -> dict[tuple[str, int], dict[str, Any]]:
    """The fields of each of these."""
    found = {(name, number): {"description": None, "tags": list[str]()} for name in names for number in numbers}
    query = select(DescriptionRow).where(DescriptionRow.model.in_(names), DescriptionRow.version.in_(numbers))
    return found | {
        (row.model, row.version): {"description": row.description, "tags": row.tags} for row in session.scalars(query)
    }

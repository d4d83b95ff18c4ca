"""Which versions have been deleted, so that a worker can drop what it holds of them."""

from collections import defaultdict
from typing import NamedTuple

from sqlalchemy import select

from app.db.database import Database
from app.db.tables import ModelRow, VersionRow


class Census(NamedTuple):
    """What has been published since it was taken does not count as deleted."""

    last_numbers: dict[str, int]
    numbers: dict[str, set[int]]

    def is_deleted(self, name: str, number: int | None = None) -> bool:
        """Without a number, whether the whole model is."""
        if number is None:
            return name in self.last_numbers and name not in self.numbers
        return number <= self.last_numbers.get(name, 0) and number not in self.numbers.get(name, ())


def take_census(database: Database) -> Census:
    numbers = defaultdict[str, set[int]](set)
    with database.read() as session:
        last_numbers = dict(session.execute(select(ModelRow.name, ModelRow.last_version)).all())
        for name, number in session.execute(select(VersionRow.model, VersionRow.number)):
            numbers[name].add(number)
    return Census(last_numbers, dict(numbers))

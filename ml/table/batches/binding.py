"""Finding a model's features among the columns that a caller sent."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence

from ml.base.messages import Fault, InputError, advise, quote, quote_some, unknown_column
from ml.table.cells.levels import tidy
from ml.table.formats.strict_json import repeated_column

MAX_BATCH_ROWS = 2_000_000


def match_names(wanted: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """The position of each wanted name that is there: as it is, or but for case and spaces if that leaves no doubt."""
    positions: dict[str, int] = {}
    for position, name in enumerate(map(tidy, names)):
        if positions.setdefault(name, position) != position and name:
            raise repeated_column(name)
    found = {name: positions.pop(name) for name in wanted if name in positions}
    if absent := [name for name in wanted if name not in found]:
        alike, seekers = defaultdict(list), Counter(map(_loosely, absent))
        for name in positions:
            alike[_loosely(name)].append(name)
        for name in absent:
            if len(choices := alike[_loosely(name)]) > 1:
                raise InputError(
                    "duplicate_column", f"{quote_some(choices)} could each be {quote(name)}. Send one of them."
                )
            if choices and seekers[_loosely(name)] == 1:
                found[name] = positions[choices[0]]
    return found


def bind(wanted: Sequence[str], names: Sequence[str]) -> list[int]:
    found = match_names(wanted, names)
    if absent := [name for name in wanted if name not in found]:
        detail = (
            f"The model needs {quote_some(absent)}, which the columns ({quote_some(names)}) lack. "
            "Add them. A feature's values may be missing."
        )
        raise InputError(
            "missing_feature", detail, [Fault(column=name, message="The column is absent.") for name in absent]
        )
    return [found[name] for name in wanted]


def kept_positions(keep: Sequence[str], names: Sequence[str]) -> dict[str, int]:
    """The columns that `keep` names, as they are spelt here. A star names all that have a name."""
    wanted = [name for one in keep for name in (filter(None, map(tidy, names)) if one == "*" else [tidy(one)])]
    found = match_names(list(dict.fromkeys(wanted)), names) if wanted else {}
    if absent := [name for name in wanted if name not in found]:
        raise unknown_column(absent[0], "keep", names)
    return {names[found[name]]: found[name] for name in wanted}


def refuse_clash(kept: Iterable[str], answers: Collection[str]) -> None:
    if clashing := [name for name in kept if name in answers]:
        advice = advise("Take it out of keep, or rename it in the file.", keep=None)
        raise InputError("duplicate_column", f"The result has a column {quote(clashing[0])} of its own.", advice=advice)


def check_batch_size(rows: int) -> None:
    if rows > MAX_BATCH_ROWS:
        detail = f"A batch holds at most {MAX_BATCH_ROWS:,} rows. Send several, or upload them and use a score job."
        raise InputError("too_many_rows", detail)


def _loosely(name: str) -> str:
    return "".join(name.casefold().split())

"""A tree as text: one rule for each leaf."""

from collections.abc import Iterator

from ml.export.limits import within
from ml.models.kind import Outline
from ml.models.model import Model
from ml.models.trees.export.branches import Condition, Subject, branches
from ml.models.trees.export.wording import MOST_CHARACTERS, Wording, digits
from ml.models.trees.model import WhichTree


def to_rules(model: Model, _: Outline, options: WhichTree) -> str:
    wording = Wording(model, options.index)
    notes = "".join(f"# {note}\n" for note in wording.notes())
    return notes + "".join(within(MOST_CHARACTERS, _rules(wording)))


def _rules(wording: Wording) -> Iterator[str]:
    """A path's conditions on one feature are merged, so a rule's length does not grow with the tree's depth."""
    waiting: list[tuple[int, dict[Subject, Condition], Condition | None]] = [(0, {}, None)]
    while waiting:
        node, path, step = waiting.pop()
        if step:
            step = path[step.subject] & step if step.subject in path else step
            if not (step.known or step.missing):
                continue
            path = {**path, step.subject: step}
        if children := branches(wording.tree, node, wording.schema):
            waiting += [(child, path, condition) for child, condition in reversed(children.items())]
        else:
            yield _rule(wording, node, list(path.values()))


def _rule(wording: Wording, leaf: int, path: list[Condition]) -> str:
    prediction, *details = wording.outcome(leaf)
    shares = [f"{wording.subject(step.subject)} ×{digits(step.missing)}" for step in path if step.missing]
    if shares:
        details.append(f"share if missing: {', '.join(shares)}")
    opening = f"IF {' AND '.join(map(wording.condition, path))} THEN" if path else "ALWAYS"
    return f"\n{opening} {prediction}\n" + "".join(f"    {line}\n" for line in details)

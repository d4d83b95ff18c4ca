"""A tree in Graphviz's DOT language."""

import textwrap
from collections.abc import Iterable, Iterator

from ml.export.limits import within
from ml.models.kind import Outline
from ml.models.model import Model
from ml.models.trees.export.branches import branches
from ml.models.trees.export.wording import MOST_CHARACTERS, Wording, digits
from ml.models.trees.model import WhichTree

_LINE_LENGTH = 100
# Graphviz reads a backslash as the start of a substitution, and an ampersand as the start of an entity.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})


def to_dot(model: Model, _: Outline, options: WhichTree) -> str:
    return "".join(within(MOST_CHARACTERS, _statements(Wording(model, options.index))))


def _statements(wording: Wording) -> Iterator[str]:
    yield f'digraph tree {{\n  graph [label={_label(wording.notes())}, fontname="sans-serif", fontsize=10];\n'
    yield '  node [shape=box, fontname="sans-serif"];\n  edge [fontname="sans-serif"];\n'
    for node in range(len(wording.tree.nodes)):
        if not (children := branches(wording.tree, node, wording.schema)):
            yield f"  {node} [label={_label(wording.outcome(node))}, style=rounded];\n"
            continue
        subject = next(iter(children.values())).subject
        yield f"  {node} [label={_label([wording.subject(subject)])}];\n"
        for child, condition in children.items():
            lines = [wording.condition(condition) if condition.known or condition.missing else "never"]
            if condition.known and condition.missing:
                lines.append("or missing" if condition.missing == 1 else f"or missing ×{digits(condition.missing)}")
            yield f"  {node} -> {child} [label={_label(lines)}];\n"
    yield "}\n"


def _label(lines: Iterable[str]) -> str:
    """One quoted string a line, since Graphviz limits the length of each."""
    short = []
    for line in lines:
        short += textwrap.wrap(line, _LINE_LENGTH) if len(line) > _LINE_LENGTH else [line]
    return " + ".join(f'"{line.translate(_ESCAPES)}\\n"' for line in short)

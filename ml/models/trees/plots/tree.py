"""A tree, or a part of one. It grows downwards if that fits a page, and otherwise to the right."""

from itertools import accumulate

from pydantic import Field

from ml.base.messages import InputError, advise, counted
from ml.models.kind import Outline
from ml.models.model import Model
from ml.models.trees.model import TreeModel, WhichTree
from ml.models.trees.plots.cards import Card, Colouring
from ml.models.trees.plots.layout import centres
from ml.models.trees.plots.view import TreeView
from ml.plots.picture import Body, picture
from ml.plots.svg import RULE, pixels, tag

_PAGE_WIDTH = 1060
_GAP, _LEVEL_GAP = 12, 36
_STEPS_NAMED = 4


class TreePlotOptions(WhichTree):
    depth: int | None = Field(None, ge=0, lt=2**31)
    """The levels below the root. By default, as many as are easy to read."""
    root: int | None = Field(None, ge=0)
    """The id of the node to start from."""


def tree_plot(model: Model, outline: Outline, options: TreePlotOptions) -> str:
    fitted: TreeModel = model.predictor
    index, root, subtitle = options.index or 0, options.root or 0, outline.title
    tree = fitted.tree_at(index)
    if root >= len(tree.nodes):
        advice = advise(f"Use a root below {len(tree.nodes)}.", root=None)
        raise InputError("node_not_found", "This tree has no such node.", advice=advice)
    view = TreeView(model, fitted, tree)
    listed = view.nodes(root, options.depth)
    nodes = [shown.node for shown in listed if shown.node]
    colouring = Colouring(model, nodes)
    cards = [Card(shown, colouring, "w" if outline.is_weighted else "n") for shown in listed]

    title = f"Decision tree for {model.target}"
    if len(fitted.trees) > 1:
        title = f"Tree {index} of a forest of {len(fitted.trees):,} for {model.target}"
    total = counted(len(tree.nodes), "node")
    subtitle += f" · {total}" if len(nodes) == len(tree.nodes) else f" · {len(nodes):,} of {total}"
    if root:
        subtitle += f" · from #{root}, where {' › '.join(view.path(root, _STEPS_NAMED))}"
    sureness = "%: the predicted class's share of them" if model.classes else "±: their standard deviation"
    count = "w: the weight of its training rows" if outline.is_weighted else "n: training rows"
    notes = [f"{count}. {sureness}. #: the node's id."]
    if any(shown.hidden and shown.node for shown in listed):
        notes.append("A dashed card has more below it: draw it as the root, or ask for more depth.")
    if any(shown.branches for shown in listed):
        notes.append("The smaller branches are drawn when a depth is given and they fit.")
    return picture(title, subtitle, _body(cards), colouring.legend, notes)


def _body(cards: list[Card]) -> Body:
    places = {id(card.shown): place for place, card in enumerate(cards)}
    children = [[places[id(child)] for child in card.shown.children] for card in cards]
    sizes = [card.width for card in cards]
    along = centres(children, sizes, _GAP)
    downwards = _reach(along, sizes) <= _PAGE_WIDTH
    if not downwards:
        sizes = [card.height for card in cards]
        along = centres(children, sizes, _GAP - 4)

    thickness = [0] * (cards[-1].shown.depth + 1)
    for card in cards:
        thickness[card.shown.depth] = max(thickness[card.shown.depth], card.height if downwards else card.width)
    starts = [0, *accumulate(size + _LEVEL_GAP for size in thickness)]

    def point(position: float, distance: float) -> str:
        return " ".join(map(pixels, (position, distance) if downwards else (distance, position)))

    edges, drawn = [], []
    for card, own, centre, size in zip(cards, children, along, sizes, strict=True):
        level, corner = card.shown.depth, round(centre - size / 2) + 0.5
        card.width = card.width if downwards else thickness[level]
        drawn.append(card.draw(corner, starts[level] + 0.5) if downwards else card.draw(starts[level] + 0.5, corner))
        start, end = starts[level] + (card.height if downwards else card.width), starts[level + 1]
        fork = end - _LEVEL_GAP / 2
        for target in (along[child] for child in own):
            bend = max(min(target - centre, 8), -8)
            edges.append(
                f"M{point(centre, start)}L{point(centre, fork)} {point(target - bend, fork)}"
                f"Q{point(target, fork)} {point(target, fork + abs(bend))}L{point(target, end)}"
            )
    markup = tag("path", d="".join(edges), fill="none", stroke=RULE, stroke_width=1.5) + "".join(drawn)
    breadth, length = _reach(along, sizes) + 1, starts[-1] - _LEVEL_GAP + 1
    return Body(markup, length + 6, breadth) if downwards else Body(markup, breadth + 6, length)


def _reach(along: list[float], sizes: list[int]) -> float:
    return max(centre + size / 2 for centre, size in zip(along, sizes, strict=True))

"""Placing a tree's cards so that none overlap. "Along" runs within a level, whichever way the tree is turned."""

from collections.abc import Sequence


def centres(children: Sequence[Sequence[int]], sizes: Sequence[float], gap: float) -> list[float]:
    """Each node's centre along its level. Children follow their parents, and a parent is amid its own.

    Subtrees are pushed together until their outlines are a gap apart, as in Reingold and Tilford's layout.
    """
    offsets = [0.0] * len(sizes)
    # For each finished subtree, its least and greatest reach on each level, measured from its root.
    outlines: dict[int, list[tuple[float, float]]] = {}
    for node in reversed(range(len(sizes))):
        joined: list[tuple[float, float]] = []
        for child in children[node]:
            own = outlines.pop(child)
            shift = max((high - low + gap for (_, high), (low, _) in zip(joined, own, strict=False)), default=0.0)
            own = [(low + shift, high + shift) for low, high in own]
            shared = [(low, high) for (low, _), (_, high) in zip(joined, own, strict=False)]
            joined, offsets[child] = shared + joined[len(shared) :] + own[len(shared) :], shift
        places = [offsets[child] for child in children[node]] or [0.0]
        middle = places[len(places) // 2] if len(places) % 2 else places[-1] / 2
        for child in children[node]:
            offsets[child] -= middle
        outlines[node] = [(-sizes[node] / 2, sizes[node] / 2), *((low - middle, high - middle) for low, high in joined)]
    offsets[0] = -min(low for low, _ in outlines[0])
    for node, own_children in enumerate(children):
        for child in own_children:
            offsets[child] += offsets[node]
    return offsets

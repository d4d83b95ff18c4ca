"""SVG elements as text. Users' words enter only through `tooltip` and `text`, which escape them."""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from os.path import commonprefix
from xml.sax.saxutils import escape, quoteattr

SIZE, LINE = 12, 16
INK, MUTED, RULE, GRID, WHITE = "#1B2430", "#5B6675", "#A9B2BE", "#E8EBEF", "#FFFFFF"
# The Latin fonts share the widths that `_character_width` assumes.
FONTS = "Helvetica, Arial, 'Liberation Sans', 'PingFang SC', 'Microsoft YaHei', 'Noto Sans CJK SC', sans-serif"

_LONGEST_TEXT = 2000
# All that XML 1.0 forbids, and the other control characters.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_WIDTHS = {" !',./:;I[]fijlt|·": 0.28, '"()*-`r{}': 0.36, "Jcksvxyz": 0.5, "MWm%@": 0.92, "w&": 0.73}
_BOLD = 1.09
# The characters that are kept before the place where names differ.
_CONTEXT = 2


def tag(name: str, *children: str, **attributes: str | float | None) -> str:
    """`children` are markup. An underscore in an attribute's name stands for a hyphen."""
    written = "".join(_attribute(key, value) for key, value in attributes.items() if value is not None)
    return f"<{name}{written}>{''.join(children)}</{name}>" if children else f"<{name}{written}/>"


def _attribute(key: str, value: str | float) -> str:
    name = key.rstrip("_").replace("_", "-")
    return f" {name}={quoteattr(value)}" if isinstance(value, str) else f' {name}="{pixels(value)}"'


def pixels(value: float) -> str:
    return f"{value:.2f}".rstrip("0").rstrip(".")


def group(x: float, y: float, *children: str, **attributes: str | float | None) -> str:
    return tag("g", *children, transform=f"translate({pixels(x)} {pixels(y)})", **attributes)


def line(x1: float, y1: float, x2: float, y2: float, stroke: str, **attributes: str | float | None) -> str:
    return tag("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, **attributes)


def tooltip(words: str) -> str:
    return tag("title", escape(_printable(words)))


def text(
    x: float,
    y: float,
    words: str,
    room: float | None = None,
    anchor: str | None = None,
    size: float = SIZE,
    bold: bool = False,
    full: str | None = None,
    **attributes: str | float | None,
) -> str:
    """One line, whose middle is at `y`. What exceeds `room` is clipped, and a tooltip then has it in full."""
    shown = words if room is None else clip(words, room, size, bold)
    full = full or words
    return tag(
        "text",
        escape(_printable(shown)),
        tooltip(full) if shown != full else "",
        x=x,
        y=y + 0.35 * size,
        text_anchor=anchor,
        font_size=None if size == SIZE else size,
        font_weight="bold" if bold else None,
        **attributes,
    )


def width_of(words: str, size: float = SIZE, bold: bool = False) -> float:
    """An estimate, since the font is the reader's."""
    return sum(map(_character_width, words[:_LONGEST_TEXT])) * size * (_BOLD if bold else 1)


def clip(words: str, room: float, size: float = SIZE, bold: bool = False) -> str:
    if width_of(words, size, bold) <= room + 0.01:
        return words
    # Long names often differ only at their ends.
    ems = room / (size * (_BOLD if bold else 1)) - 1
    start = words[: _fitting(words, ems / 2)].rstrip()
    ending = _fitting(words[::-1], ems - width_of(start, 1))
    return f"{start}…{words[len(words) - ending :].lstrip()}"


def told_apart(names: Sequence[str], room: float, size: float = SIZE, bold: bool = False) -> list[str]:
    """Clipped. Those that would then look alike start where they differ."""
    shown, alike = [clip(name, room, size, bold) for name in names], defaultdict[str, list[int]](list)
    for place, clipped in enumerate(shown):
        alike[clipped].append(place)
    for places in alike.values():
        twins = [names[place] for place in places]
        first = len(commonprefix(twins)) - _CONTEXT  # noqa: RUF071 (these are names, not paths)
        if len(set(twins)) > 1 and first > 1:
            parts = [f"…{name[first:]}" for name in twins]
            for place, part in zip(places, told_apart(parts, room, size, bold), strict=True):
                shown[place] = part
    return shown


def wrap(words: str, room: float, most: int) -> list[str]:
    """At most so many lines, broken at spaces where that wastes little. The last may still need clipping."""
    lines: list[str] = []
    while len(lines) < most - 1 and width_of(words) > room + 0.01:
        end = max(_fitting(words, room / SIZE), 1)
        space = words.rfind(" ", end // 4, end + 1)
        end = space if space > 0 else end
        lines.append(words[:end])
        words = words[end:].lstrip()
    return [*lines, words]


def paragraph(x: float, y: float, lines: list[str], room: float, full: str, **attributes: str | None) -> str:
    """Wrapped lines, with the first one's middle at `y`."""
    clipped = width_of(lines[-1]) > room + 0.01
    return tag(
        "g",
        *(text(x, y + row * LINE, words, room, full=full if clipped else None) for row, words in enumerate(lines)),
        **attributes,
    )


def _fitting(words: str, ems: float) -> int:
    return bisect_right(list(accumulate(map(_character_width, words[:_LONGEST_TEXT]))), ems)


def _printable(words: str) -> str:
    words = words if len(words) <= _LONGEST_TEXT else words[:_LONGEST_TEXT] + "…"
    return _UNPRINTABLE.sub(lambda found: " " if found[0] in "\t\n\r" else "\ufffd", words)


@lru_cache(maxsize=8192)
def _character_width(character: str) -> float:
    for characters, width in _WIDTHS.items():
        if character in characters:
            return width
    if unicodedata.combining(character):
        return 0.0
    if ord(character) > 0xFFFF:
        return 1.3
    if unicodedata.east_asian_width(character) in "WF" or character in "…→∈—" or _UNPRINTABLE.match(character):
        return 1.0
    if character.isupper():
        return 0.74
    return 0.57 if character.isascii() else 0.64

"""Text for a terminal: users' words made harmless, and numbers made short."""

import json
import re
import sys

from ml.base.digits import USUAL_DIGITS

# Controls, line separators, the marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: object) -> str:
    shown = _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def dumped(document: object) -> str:
    """JSON that a terminal will not act on. It is indented only for a person."""
    legible = (sys.stdout.encoding or "").lower() == "utf-8"
    text = json.dumps(document, ensure_ascii=not legible, indent=2 if sys.stdout.isatty() else None)
    return _UNPRINTABLE.sub(lambda found: "\n" if found[0] == "\n" else f"\\u{ord(found[0]):04x}", text)


def figure(value: object, digits: int = USUAL_DIGITS) -> str:
    """A number in so many digits, but with all those before the point. Anything else is left as it is."""
    if value is None:
        return "–"
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, float):
        return str(value)
    if 0 < abs(value - 1) < 0.005:
        # An odds ratio for one unit of a large number would read as no effect.
        digits = max(digits, 7)
    # Four digits have no separator, since they may be a year.
    separator = "," if abs(value) >= 10_000 else ""
    if 10 ** (digits - 1) <= abs(value) < 1e12:
        return f"{value:{separator}.0f}"
    return f"{value:{separator}.{digits}g}"


def minute(moment: str) -> str:
    """Of a time as the API writes it."""
    return moment[:16].replace("T", " ")


def counted(count: float, noun: str) -> str:
    shown = f"{count:,.0f}" if count >= 1000 else figure(float(count))
    return f"{shown} {noun}{'' if count == 1 else 's'}"

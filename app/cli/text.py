"""Text for a terminal: users' words made harmless, numbers made short, and the API's remedies as options."""

import json
import re
import shlex
import sys

from app.cli.options import READ_OPTIONS

# Controls, line separators, the marks that reorder text, and halves of surrogate pairs.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_QUOTED_OR_REMEDY = re.compile(rf"""(?<!\w)(?:'[^']*'|"[^"]*")|(?<![\w-])({"|".join(READ_OPTIONS)})=""")
_PHRASES = {
    "set header=true": "add --header",
    "set header=false": "add --no-header",
    "add force=true": "add --force",
    "add expected_revision=": "add --expected-revision ",
    "name it in features": "name it in --features",
    "GET /v1/models lists": "`melonserve models` lists",
    "GET /v1/keys lists": "`melonserve keys list` shows",
    "drop strict": "drop --strict",
    "upload with ": "add ",
    " See errors for the others.": "",
    "check its spelling against /docs": "check its spelling",
    "PUT the version that you want": "Promote the version that you want",
    "predict_to() and score() take a file of any size": "Without --json, a file may be of any size",
}


def printable(text: object) -> str:
    shown = _UNPRINTABLE.sub(lambda found: found[0].encode("unicode_escape").decode(), str(text))
    encoding = sys.stdout.encoding or "utf-8"
    return shown.encode(encoding, "backslashreplace").decode(encoding)


def dumped(document: object) -> str:
    """JSON that a terminal will not act on. It is indented only for a person."""
    legible = (sys.stdout.encoding or "").lower() == "utf-8"
    text = json.dumps(document, ensure_ascii=not legible, indent=2 if sys.stdout.isatty() else None)
    return _UNPRINTABLE.sub(lambda found: "\n" if found[0] == "\n" else f"\\u{ord(found[0]):04x}", text)


def worded(message: str, column: str | None = None) -> str:
    """A server's message, with `date_order=dmy` as `--date-order dmy`."""
    for phrase, ours in _PHRASES.items():
        message = message.replace(phrase, ours)
    if column:
        # These are for pasting into a shell.
        value = rf"\b(categorical|numeric|missing)=({re.escape(column)}(?::.+?)?)(?= or with |\.$|\. [A-Z])"
        message = re.sub(value, lambda found: f"{found[1]}={shlex.quote(found[2])}", message)
    return _QUOTED_OR_REMEDY.sub(
        lambda found: f"--{found[1].replace('_', '-')} " if found[1] else found[0], message
    ).replace(" .", ".")


def figure(value: object) -> str:
    """A number in about four digits. Anything else is left as it is."""
    if value is None:
        return "–"
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, float):
        return str(value)
    if 0 < abs(value - 1) < 0.005:
        # An odds ratio for one unit of a large number would read as no effect.
        return f"{value:.7g}"
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e9 else f"{value:.4g}"


def counted(count: float, noun: str) -> str:
    return f"{figure(float(count))} {noun}{'' if count == 1 else 's'}"

"""HTML in which whatever is not marked as `Html` is text."""

from base64 import b64encode
from collections.abc import Iterable, Mapping, Sequence
from html import escape


class Html(str):
    __slots__ = ()


def element(name: str, *children: str | None, css: str | None = None) -> Html:
    """A child that is None is left out."""
    opening = f'<{name} class="{css}">' if css else f"<{name}>"
    content = "".join(child if isinstance(child, Html) else escape(child) for child in children if child is not None)
    return Html(f"{opening}{content}</{name}>")


def paragraph(text: str, css: str | None = None) -> Html:
    return element("p", text, css=css)


def section(title: str, *children: str | None) -> Html:
    return element("section", element("h2", title), *children)


def bullets(items: Iterable[str]) -> Html:
    return element("ul", *(element("li", item) for item in items))


def facts(pairs: Mapping[str, str | None]) -> Html:
    """Those that have no value are left out."""
    return element(
        "dl", *(part for name, text in pairs.items() if text for part in (element("dt", name), element("dd", text)))
    )


def table(names: Sequence[str], rows: Iterable[Sequence[str]], words: int = 1) -> Html:
    """The first `words` columns hold words, and the others figures."""

    def row(tag: str, cells: Sequence[str]) -> Html:
        return element(
            "tr", *(element(tag, cell, css="figure" if at >= words else None) for at, cell in enumerate(cells))
        )

    body = element("tbody", *(row("td", cells) for cells in rows))
    return element("div", element("table", element("thead", row("th", names)), body), css="scroll")


def pictures(drawings: Mapping[str, str], css: str = "pictures") -> Html:
    """SVGs by what they show. As images they run nothing, and their ids cannot clash."""
    images = (
        Html(f'<img alt="{escape(name)}" src="data:image/svg+xml;base64,{b64encode(svg.encode()).decode()}">')
        for name, svg in drawings.items()
    )
    return element("div", *images, css=css)

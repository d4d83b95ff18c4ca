"""The arguments and options that several commands take."""

import inspect
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

Model = Annotated[str, typer.Argument(help="The model's name.")]
Ref = Annotated[str, typer.Option("--version", metavar="REF", help="A number, an alias or latest.")]
AliasName = Annotated[str, typer.Option("--alias", metavar="NAME", help="The alias to move.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]
Out = Annotated[
    Path | None, typer.Option("--out", "-o", dir_okay=False, help="The file to write.", show_default="stdout")
]
Index = Annotated[int | None, typer.Option(help="Which of several trees, from 0.")]
Table = Annotated[
    Path, typer.Argument(exists=True, dir_okay=False, help="A table: CSV, Excel, Parquet, JSON, Stata, SPSS and more.")
]
Url = Annotated[
    str | None, typer.Option(help="The server.", show_default="MELONSERVE_URL, or http://127.0.0.1:8000", metavar="URL")
]

_FILE_OPTIONS: dict[str, Any] = {
    "sheet": Annotated[str | None, typer.Option(help="A sheet's name, or its number from 1.")],
    "header": Annotated[bool | None, typer.Option(help="Whether the first row holds the names.")],
    "first_row": Annotated[int | None, typer.Option(help="The row that the table begins at, header included.")],
    "last_row": Annotated[int | None, typer.Option(help="The row that the table ends with.")],
    "orient": Annotated[Literal["columns", "index"] | None, typer.Option(help="What JSON's outer names stand for.")],
    "encoding": Annotated[str | None, typer.Option(help="Such as gb18030 or shift_jis.")],
    "delimiter": Annotated[str | None, typer.Option(help="One character, or tab.")],
    "decimal": Annotated[str | None, typer.Option(help="The decimal mark: a point or a comma.")],
    "date_order": Annotated[Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="How to read 03/04/2024.")],
    "totals": Annotated[Literal["keep", "drop"] | None, typer.Option(help="Whether the last row is data.")],
    "categorical": Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Read it as categories. Repeatable.")
    ],
    "numeric": Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Read it as numbers. Repeatable.")],
    "text": Annotated[list[str] | None, typer.Option(metavar="COLUMN", help="Read it as free text. Repeatable.")],
    "missing": Annotated[
        list[str] | None,
        typer.Option(metavar="MARKER", help="A marker of missing values, or COLUMN:MARKER. Repeatable."),
    ],
}
READ_OPTIONS = tuple(_FILE_OPTIONS)


def or_off(column: str | None) -> str | Literal[False] | None:
    return False if column == "false" else column


def parameter(name: str) -> inspect.Parameter:
    annotation = Url if name == "url" else _FILE_OPTIONS[name]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)

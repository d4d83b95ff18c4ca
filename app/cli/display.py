"""Tables, warnings, progress and files, as the commands put them out."""

import io
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING

import typer

from app.cli.remedies import worded
from app.cli.remote import say
from app.cli.text import dumped, figure, printable
from ml.base.digits import digits_for

if TYPE_CHECKING:
    from melonserve_client.files import Progress
    from melonserve_client.shapes import Notice

_MOST_WARNINGS = 20


def line(text: str = "", bold: bool = False) -> None:
    typer.secho(printable(text), bold=bold or None)


def heading(text: str) -> None:
    line()
    line(text, bold=True)


def show_json(document: object) -> None:
    print(dumped(document))


def table(names: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1, longest: int | None = 80) -> None:
    header, *body = table_lines(names, rows, left, longest)
    line(header, bold=True)
    for text in body:
        line(text)


def table_lines(
    names: Sequence[str], rows: Iterable[Sequence[object]], left: int = 1, longest: int | None = 80
) -> list[str]:
    """The first `left` columns hold words, and the others figures. A pipe gets each row on one line."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=None, pad_edge=False, header_style=None)
    for position, name in enumerate(names):
        grid.add_column(Text(_cell(name, longest)), justify="left" if position < left else "right", overflow="fold")
    rows = list(rows)
    digits = [digits_for(value for value in column if isinstance(value, float)) for column in zip(*rows, strict=True)]
    for row in rows:
        grid.add_row(*(Text(_cell(figure(*cell), longest)) for cell in zip(row, digits, strict=True)))
    console = Console(width=None if sys.stdout.isatty() else 100_000)
    with console.capture() as drawn:
        console.print(grid)
    return [text.rstrip() for text in drawn.get().splitlines()]


def _cell(text: str, longest: int | None) -> str:
    """Long names often differ only at their ends."""
    if longest is not None and len(text) > longest:
        text = f"{text[: longest // 2 - 1]}…{text[-longest // 2 :]}"
    return printable(text)


def warning_lines(warnings: Sequence["Notice"]) -> list[str]:
    lines = [f"{worded(each['code'], each['message'], each)} [{each['code']}]" for each in warnings[:_MOST_WARNINGS]]
    if more := len(warnings) - len(lines):
        lines.append(f"And {more:,} more, which --json lists.")
    return lines


def warn(warnings: Sequence["Notice"]) -> None:
    for text in warning_lines(warnings):
        say(f"Warning: {text}")


@contextmanager
def progress(work: str, quiet: bool = False) -> Iterator["Progress"]:
    """A bar on a terminal, and otherwise a line for each step, unless `quiet`."""
    steps = {"uploading": "Uploading", "queued": "Waiting for a worker", "running": work}
    if not sys.stderr.isatty():
        said = set()

        def tell(step: str, share: float) -> None:
            words = steps[step] if step == "uploading" else work
            if not quiet and words not in said:
                said.add(words)
                say(f"{words}…")

        yield tell
        return
    from rich import progress as bars
    from rich.console import Console

    columns = "{task.description}", bars.BarColumn(), bars.TaskProgressColumn(), bars.TimeElapsedColumn()
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:

        def move(step: str, share: float) -> None:
            read = step == "uploading" and share == 1
            words = "Reading the file" if read else steps[step]
            if [task.description for task in bar.tasks] != [words]:
                for task_id in bar.task_ids:
                    bar.remove_task(task_id)
                bar.add_task(words, total=None if read or step == "queued" else 1)
            bar.update(bar.task_ids[0], completed=share)

        yield move


@contextmanager
def output(out: Path | None, source: Path | None = None) -> Iterator[IO[bytes]]:
    """Where a file goes, whole or not at all: `out`, or else stdout."""
    from melonserve_client.files import saving

    if out and source and out.exists() and out.samefile(source):
        raise typer.BadParameter("That would overwrite the input. Name another file.", param_hint="--out")
    if out or not sys.stdout.isatty():
        with saving(out or sys.stdout.buffer) as draft:
            yield draft
        sys.stdout.flush()
        return
    buffer = io.BytesIO()
    yield buffer
    try:
        content = buffer.getvalue().decode()
    except UnicodeDecodeError:
        raise typer.BadParameter("This format is not text. Name a file for it.", param_hint="--out") from None
    for text in content.removesuffix("\n").split("\n"):
        line(text.expandtabs())

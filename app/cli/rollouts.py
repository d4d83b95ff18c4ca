"""`promote` and `rollback`: the commands that move an alias."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.cli import options
from app.cli.display import line, progress, show_json, warn
from app.cli.remote import Exit, remote
from app.cli.text import counted, figure

if TYPE_CHECKING:
    from melonserve_client import Alias, Client, Comparison
    from melonserve_client.shapes import ReadOptions

commands = typer.Typer()

ExpectedVersion = Annotated[
    int | None, typer.Option(metavar="NUMBER", help="Move only if the alias is at this version.")
]
ExpectedRevision = Annotated[
    int | None, typer.Option(metavar="NUMBER", help="Move only if the alias is at this revision, as `models` shows it.")
]


@remote(commands, reads=options.READ_OPTIONS)
def promote(
    client: "Client",
    model: options.Model,
    read: "ReadOptions",
    version: Annotated[str, typer.Argument(help="A number, an alias or latest.")] = "latest",
    alias: options.AliasName = "production",
    if_better: Annotated[
        Path | None,
        typer.Option(exists=True, dir_okay=False, help="Only if it is significantly better on these labelled rows."),
    ] = None,
    metric: Annotated[
        str | None, typer.Option(metavar="NAME", help="For --if-better: log_loss, auc, brier, accuracy, rmse or mae.")
    ] = None,
    canary: Annotated[
        float | None, typer.Option(min=0, max=1, metavar="SHARE", help="Give it only this share, such as 0.1.")
    ] = None,
    shadow: Annotated[bool, typer.Option("--shadow", help="Let it see the requests, and answer none.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Even if that would break callers.")] = False,
    expected_version: ExpectedVersion = None,
    expected_revision: ExpectedRevision = None,
    as_json: options.Json = False,
) -> None:
    """Put a version in production, or on trial beside it. Exits with 3 if --if-better finds it no better."""
    if canary is not None and shadow:
        raise typer.BadParameter("A version is either a canary or a shadow. Choose one.", param_hint="--shadow")
    if metric and not if_better:
        raise typer.BadParameter("It has no effect without --if-better FILE.", param_hint="--metric")
    number = client.version(model, version).version
    comparison, state, passed = None, None, True
    if if_better:
        state = client.alias(model, alias)
        # What was compared is what gets replaced, whatever happens meanwhile.
        expected_revision = state.revision if expected_revision is None else expected_revision
        if number != state.version:
            with progress("Comparing", quiet=True) as told:
                pair = state.version, number
                comparison = client.compare(model, if_better, pair, metric=metric, read=read, progress=told)
            warn(comparison.warnings)
        if not as_json:
            if comparison:
                show_verdict(comparison)
            else:
                line(f"Version {number} is already {alias}.")
        passed = comparison is not None and comparison.winner == number
    if passed:
        state = client.promote(
            model,
            number,
            alias=alias,
            canary=canary,
            shadow=shadow,
            force=force,
            expected_version=expected_version,
            expected_revision=expected_revision,
        )
    assert state
    if as_json:
        show_json(state | {"promoted": passed, "comparison": comparison})
    else:
        line(state_of(state, moved=True) if passed else f"Not promoted. {state_of(state)}")
    if not passed:
        raise typer.Exit(Exit.CHECK_FAILED)


@remote(commands)
def rollback(
    client: "Client",
    model: options.Model,
    alias: options.AliasName = "production",
    expected_version: ExpectedVersion = None,
    expected_revision: ExpectedRevision = None,
    as_json: options.Json = False,
) -> None:
    """End a canary or a shadow, or else return to the version before."""
    state = client.rollback(model, alias=alias, expected_version=expected_version, expected_revision=expected_revision)
    if as_json:
        show_json(state)
    else:
        line(f"Rolled back. {state_of(state, moved=True)}")


def state_of(state: "Alias", moved: bool = False) -> str:
    parts = [f"{state.model}: {state.alias} is version {state.version}"]
    if moved and state.previous_version not in (None, state.version):
        parts[0] += f" (it was {state.previous_version})"
    if state.canary:
        parts.append(f"version {state.canary['version']} answers {state.canary['share'] * 100:g}% as a canary")
    if state.shadow:
        parts.append(f"version {state.shadow} is its shadow")
    return "; ".join(parts) + "."


def show_verdict(found: "Comparison", with_excluded: bool = True) -> None:
    scores = ", ".join(
        f"{figure(score)} for version {n}" for n, score in zip(found.versions, found.scores, strict=True)
    )
    seen = ""
    if found.rows_excluded and with_excluded:
        seen = f" (without {found.rows_excluded:,} that a version had learned from)"
    interval = f"95% interval {figure(found.ci_low)} to {figure(found.ci_high)}, p = {found.p_value:.2g}"
    winner = f"version {found.winner} is better" if found.winner else "neither is significantly better"
    if any(warning["code"] == "scores_disagree" for warning in found.warnings):
        winner = "the loss and the ranking disagree, and neither is better"
    grouped = f", grouped by {found.group_by}" if found.group_by else ""
    line(f"{found.metric} on {counted(found.rows, 'row')}{seen}{grouped}: {scores}.")
    line(f"The difference is {figure(found.difference)} ({interval}), so {winner}.")

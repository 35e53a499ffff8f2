"""Commands for after calibrating: which judge to ship, and what a paper needs. None makes a call."""

import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from calibrator.cli.base import PATH, THRESHOLDS_NOT_MET, json_option, project_argument, version_option
from calibrator.cli.session import opened

if TYPE_CHECKING:
    from calibrator.cli.terminal import Terminal
    from calibrator.present.tables import Table

DIFFERENCES_LISTED = 10


def _result_options(command: Callable[..., None]) -> Callable[..., None]:
    samples = click.option("--samples", type=PATH, help="Give the results of this file, which `score` has scored.")
    judge = click.option("--judge", metavar="NAME", help="Give the results of this judge alone.")
    by = click.option("--by", metavar="COLUMN", help="Compare the results of the groups in this column.")
    return samples(judge(by(command)))


def _show(table: "Table", terminal: "Terminal") -> None:
    terminal.heading(table.title)
    terminal.table(table.header, table.as_text())
    terminal.say(table.note)


@click.command()
@project_argument
@version_option
@json_option
def judges(project: Path, version: int | None, as_json: bool) -> None:
    """Set each judge's agreement beside its cost, and recommend one."""
    from calibrator.core.ratings import PANEL
    from calibrator.present.choice import dimensions_table, judges_table

    with opened(project, as_json) as (workbench, terminal):
        choice = workbench.choose_judge(version)
        terminal.document(choice.model_dump(mode="json"))
        if any(len(own.dimensions) > 1 for own in choice.judges):
            _show(dimensions_table(choice), terminal)
        _show(judges_table(choice), terminal)
        for note in choice.notes:
            terminal.say(f"Note: {note}")
        terminal.heading(choice.sentence)
        if choice.recommended not in (None, PANEL):
            options = ["--judge", choice.recommended or "", *["--version", str(version)] * (version is not None)]
            terminal.say(f"Next: calibrator score {shlex.join([str(project), *options])} --out ratings.csv")


@click.command()
@project_argument
@click.option("--out", type=PATH, help="Write them as .tex, .docx or .csv, which takes a file for each table.")
@_result_options
@json_option
def tables(project: Path, out: Path | None, as_json: bool, **scored: Any) -> None:
    """Show or write the tables and the methods paragraph for a paper."""
    from calibrator.core.results import Scored

    with opened(project, as_json) as (workbench, terminal):
        found, methods = workbench.paper(Scored(**scored))
        files = workbench.save_tables(found, out) if out else []
        data = {t.name: {"title": t.title, "note": t.note, "rows": t.as_records()} for t in found}
        terminal.document({"tables": data, "methods": methods, "out": list(map(str, files))})
        for table in () if out else found:
            _show(table, terminal)
        terminal.heading("Methods")
        terminal.say(methods)
        if files:
            terminal.say(f"\nWrote {', '.join(map(str, files))}.")


@click.command()
@project_argument
@click.option("--out", type=PATH, required=True, help="A new folder, or a .zip file.")
@_result_options
@json_option
def replicate(project: Path, out: Path, as_json: bool, **scored: Any) -> None:
    """Write a folder that reproduces every figure offline, and holds no key."""
    from calibrator.core.results import Scored

    with opened(project, as_json) as (workbench, terminal):
        reproduction = workbench.replicate(out, Scored(**scored))
        terminal.document({"out": str(out), **reproduction._asdict()})
        terminal.say(f"Wrote {out}. {reproduction.sentence}")
        terminal.say("It holds the samples' ids, texts, prompts and replies, and raters' and approvers' names.")
        terminal.say("To check it, unpack it if it is a zip file, and run this inside the folder: calibrator reproduce")


@click.command()
@click.argument("folder", type=PATH, default=".")
@json_option
def reproduce(folder: Path, as_json: bool) -> None:
    """Work out a replication folder's figures again, with no key or network.

    Exits with 0 when all are as published, and 4 when some differ.
    """
    with opened(folder, as_json) as (workbench, terminal):
        reproduction = workbench.reproduce()
        terminal.document(reproduction._asdict())
        for line in reproduction.differences[:DIFFERENCES_LISTED]:
            terminal.say(line, 2)
        if reproduction.caveat:
            terminal.warning(reproduction.caveat)
        terminal.say(reproduction.sentence)
    raise click.exceptions.Exit(THRESHOLDS_NOT_MET if reproduction.differences else 0)


COMMANDS = (judges, tables, replicate, reproduce)

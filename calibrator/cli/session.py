"""A command's hold on a project."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from calibrator.cli.base import printable
from calibrator.core.errors import CalibratorError, Remedy

if TYPE_CHECKING:
    from calibrator.cli.terminal import Terminal
    from calibrator.workbench import Workbench


@contextmanager
def opened(project: Path, as_json: bool, yes: bool = False, **asking: Any) -> Iterator[tuple["Workbench", "Terminal"]]:
    """`asking` holds the values of `asking_options`, for a command that has them."""
    from calibrator.cli.terminal import Terminal
    from calibrator.workbench import Workbench

    terminal = Terminal(quiet=as_json, yes=yes)
    try:
        with closing(Workbench(project, terminal)) as workbench:
            if asking.get("retry_failed"):
                workbench.retry_failed()
            # Reading the file takes the lock, and a plain dry run works while another process has it.
            if asking and (asking["rubric_file"] or not asking["dry_run"]):
                try:
                    workbench.read_rubric_file(asking["rubric_file"])
                except CalibratorError as conflict:
                    if conflict.remedy is not Remedy.CHOOSE_RUBRIC or not terminal.can_ask:
                        raise
                    question = "Go on from the file, without those edits? They stay in the history"
                    use = click.confirm(f"{printable(str(conflict))}\n{question}")
                    workbench.read_rubric_file("use" if use else "ignore")
            yield workbench, terminal
    finally:
        terminal.end_progress()

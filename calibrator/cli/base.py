"""What all commands share: options, exit statuses, and errors without tracebacks."""

import json
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from calibrator.errors import CalibratorError, EditsWouldBeLost, NeedsConsent
from calibrator.process import (
    collect_garbage_rarely,
    escape_what_the_console_lacks,
    multiply_on_one_thread,
    stop_gently_when_terminated,
)

if TYPE_CHECKING:
    from calibrator.cli.terminal import Terminal
    from calibrator.store.rubric_file import Choice
    from calibrator.workbench import Workbench

WAITING_FOR_REVIEW = 3
THRESHOLDS_NOT_MET = 4

PATH = click.Path(path_type=Path)

project_argument = click.argument("project", type=PATH, default=".")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document and nothing else.")
encoding_option = click.option(
    "--encoding", metavar="NAME", help="The tables' encoding, such as cp1250. Default: detected."
)
rubric_file_option = click.option(
    "--rubric-file",
    type=click.Choice(["use", "ignore"]),
    help="What to do when the rubric file was edited by hand and lacks approved edits.",
)
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the estimated calls, tokens and cost, and stop.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Go ahead even if the estimate is large.")
retry_option = click.option("--retry-failed", is_flag=True, help="Ask once more where the replies were unreadable.")


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except EditsWouldBeLost as error:
            raise click.ClickException(
                f"{printable(str(error))} Run `calibrator run` with `--rubric-file use` to go on from the file "
                "(the edits stay in the history), or `--rubric-file ignore` to go on from that version. "
                "To have both, copy the edits into the file from `calibrator export`."
            ) from None
        except NeedsConsent as error:
            raise click.ClickException(f"{error} Add --yes to go ahead, or set a budget in calibrator.yaml.") from None
        except CalibratorError as error:
            raise click.ClickException(printable(str(error))) from None
        except KeyboardInterrupt:
            raise click.ClickException("Interrupted. Run the command again to go on from here.") from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="rubric-calibrator")
def main() -> None:
    """Find where LLM judges read a rubric differently, and mend it with measured edits.

    \b
    Try it, with no key:   calibrator demo
    Start your own:        calibrator init my-project --samples samples.csv --rubric rubric.yaml
    """
    collect_garbage_rarely()
    escape_what_the_console_lacks()
    multiply_on_one_thread()
    stop_gently_when_terminated()


_CONTROLS = {code: "�" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"} | {13: ""}


def printable(text: str) -> str:
    """Users' and models' text must not be able to steer the terminal."""
    return text.translate(_CONTROLS)


def at_a_terminal() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def print_json(document: object) -> None:
    print_exactly(json.dumps(document, ensure_ascii=False, indent=2) + "\n")


def print_exactly(text: str) -> None:
    """As UTF-8, for a file or another program. Only a terminal is spared the control characters."""
    click.echo((printable(text) if sys.stdout.isatty() else text).encode(), nl=False)


@contextmanager
def opened(project: Path, as_json: bool = False, yes: bool = False) -> Iterator[tuple["Workbench", "Terminal"]]:
    from calibrator.cli.terminal import Terminal
    from calibrator.workbench import Workbench

    terminal = Terminal(quiet=as_json, yes=yes)
    try:
        with closing(Workbench(project, terminal)) as workbench:
            yield workbench, terminal
    finally:
        terminal.end_progress()


def settle_rubric_file(workbench: "Workbench", choice: "Choice | None", may_ask: bool) -> None:
    try:
        workbench.read_rubric_file(choice)
    except EditsWouldBeLost as conflict:
        if not (may_ask and at_a_terminal()):
            raise
        click.echo(printable(str(conflict)))
        use = click.confirm("Go on from the file, without those edits? They stay in the history")
        workbench.read_rubric_file("use" if use else "ignore")

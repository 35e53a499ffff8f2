"""What all commands share: options, exit statuses, and errors without tracebacks."""

import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.process import (
    collect_garbage_rarely,
    escape_what_the_console_lacks,
    multiply_on_one_thread,
    stop_gently_when_terminated,
)

WAITING_FOR_REVIEW = 3
THRESHOLDS_NOT_MET = 4

WAYS_OUT = {
    Remedy.RESUME: "Then run the command again.",
    Remedy.RAISE_BUDGET: "Raise the budget in calibrator.yaml, and run the command again.",
    Remedy.CONSENT: "Add --yes to go ahead, or set a budget in calibrator.yaml.",
    Remedy.MORE_ROUNDS: "Raise stop.max_rounds to go on.",
    Remedy.CALIBRATE: "Go on with `calibrator run`.",
    Remedy.START_PROJECT: "Start one with `calibrator init DIR`, or try `calibrator demo`.",
    Remedy.DRAFT: "`calibrator draft` writes one from a sentence (--about), or from an assignment, a judge prompt or a "
    "promptfoo config (--from).",
    Remedy.CHOOSE_RUBRIC: "Run `calibrator run` with `--rubric-file use` to go on from the file (the edits stay in the "
    "history), or `--rubric-file ignore` to go on from that version. To have both, copy the edits into the file from "
    "`calibrator export`.",
    Remedy.COLLECT_BATCHES: "Run `calibrator score --batch` until they are collected, or give them up with "
    "`calibrator score --abandon-batches`.",
    Remedy.GIVE_SCALE: "Give the scale with --scale, such as {}:{}, and leave such scores out with --drop-off-scale. "
    "If they are true scores, give a scale that holds them.",
    Remedy.CHOOSE_READING: "Say which reading is right:{:flags}",
    Remedy.NAME_COLUMNS: "To read other columns, use --sample-column, --rater-column, --dimension-column or "
    "--score-columns.",
    Remedy.NAME_RATER: "Name that person with --rater.",
    Remedy.LAY_OUT_LABELS: "Say how to read it with --labels-layout:{:argument}",
    Remedy.NAME_ENCODING: "Save it as UTF-8, or name its encoding with --encoding, or as `encoding` under `samples`.",
}

PATH = click.Path(path_type=Path)

project_argument = click.argument("project", type=PATH, default=".")
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document and nothing else.")
encoding_option = click.option(
    "--encoding", metavar="NAME", help="The tables' encoding, such as cp1250. Default: detected."
)
version_option = click.option("--version", type=int, help="Default: the current one.")
by_option = click.option("--by", metavar="COLUMN", help="Compare the results of this column's systems or groups.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Show the estimated calls, tokens and cost, and stop.")
yes_option = click.option("--yes", "-y", is_flag=True, help="Go ahead even if the estimate is large.")


def split_names(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> list[str]:
    """At commas, except after a backslash."""
    parts = (part.strip() for names in given for part in re.split(r"(?<!\\)[,，]", names))
    return [re.sub(r"\\([,，])", r"\1", part) for part in parts if part]


def asking_options(command: Callable[..., None]) -> Callable[..., None]:
    """For a command that has the judges work through the samples. All but `--dry-run` are for `opened`."""
    retry = click.option("--retry-failed", is_flag=True, help="Ask once more where the replies were unreadable.")
    about = "What to do when the rubric file was edited by hand and lacks approved edits."
    rubric_file = click.option("--rubric-file", type=click.Choice(["use", "ignore"]), help=about)
    return dry_run_option(retry(rubric_file(yes_option(json_option(command)))))


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except CalibratorError as error:
            raise click.ClickException(printable(error.worded(WAYS_OUT))) from None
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

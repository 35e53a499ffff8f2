"""Commands on the rubric's versions."""

from pathlib import Path

import click

from calibrator.cli.base import PATH, json_option, print_exactly, print_json, project_argument, version_option
from calibrator.cli.session import opened


def _project_and_versions(words: tuple[str, ...], least: int, most: int) -> tuple[Path, list[int]]:
    """Reads `[PROJECT] N ...`, where the project may be left out and a number may be written v3."""
    from calibrator.core.settings import SETTINGS_FILE

    def is_version(word: str) -> bool:
        return word.removeprefix("v").isdecimal()

    named = bool(words) and (not is_version(words[0]) or (Path(words[0]) / SETTINGS_FILE).is_file())
    numbers = words[named:]
    if not least <= len(numbers) <= most or not all(map(is_version, numbers)):
        raise click.UsageError("Name versions by their numbers, which `calibrator history` lists.")
    return Path(words[0] if named else "."), [int(word.removeprefix("v")) for word in numbers]


@click.command()
@project_argument
@json_option
def history(project: Path, as_json: bool) -> None:
    """List the versions, with their evidence and approver."""
    with opened(project, as_json) as (workbench, terminal):
        versions = workbench.history()
        terminal.history(versions)
        rows = [{**v.model_dump(mode="json", exclude={"rubric"}), "hash": v.rubric.content_hash} for v in versions]
        terminal.document({"versions": rows})


@click.command()
@click.argument("words", metavar="[PROJECT] [OLD [NEW]]", nargs=-1)
@json_option
def diff(words: tuple[str, ...], as_json: bool) -> None:
    """Show what changed; by default, from the first version to the current one."""
    project, numbers = _project_and_versions(words, 0, 2)
    with opened(project, as_json) as (workbench, terminal):
        changes = workbench.diff(*numbers)
        terminal.changes(changes)
        terminal.document({"changes": [change._asdict() for change in changes]})


@click.command()
@click.argument("words", metavar="[PROJECT] VERSION", nargs=-1)
@json_option
def revert(words: tuple[str, ...], as_json: bool) -> None:
    """Go back to an earlier version, keeping the history."""
    project, [number] = _project_and_versions(words, 1, 1)
    with opened(project, as_json) as (workbench, terminal):
        for sentence in workbench.lapses(workbench.version(number)):
            terminal.warning(sentence)
        version = workbench.revert(number)
        terminal.say(f"The current version is {version.number}, which is the same as version {number}.")
        terminal.document({"version": version.number})


class _FormatOption(click.Option):
    def get_help_record(self, ctx: click.Context) -> tuple[str, str] | None:
        """Reads the formats only for this command's help, so that the others start without them."""
        from calibrator.export.rubrics import FORMATS

        self.help = f"One of {', '.join(FORMATS)}. Default: by --out's ending, else yaml."
        return super().get_help_record(ctx)


@click.command()
@project_argument
@version_option
@click.option("--format", "format_", metavar="FORMAT", cls=_FormatOption)
@click.option("--out", type=PATH, help="Default: standard output.")
@json_option
def export(project: Path, version: int | None, format_: str | None, out: Path | None, as_json: bool) -> None:
    """Write a version of the rubric, for people or for another tool."""
    from calibrator.export.rubrics import FORMATS, choose_format

    format_ = choose_format(format_ or ("json" if as_json and not out else None), out)
    if not (out or FORMATS[format_].is_text):
        raise click.UsageError(f"{format_} is not text. Name a file with --out.")
    with opened(project, as_json) as (workbench, terminal):
        text = workbench.export(version, format_, out)
        if out is None and as_json and FORMATS[format_].ending != ".json":
            print_json({"format": format_, "text": text})
        elif out is None:
            print_exactly(text if isinstance(text, str) else text.decode())
        elif as_json:
            print_json({"out": str(out)})
        else:
            terminal.say(f"Wrote {out}.")


COMMANDS = (history, diff, revert, export)

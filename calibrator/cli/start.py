"""Commands that make a project."""

import shlex
import textwrap
from pathlib import Path
from typing import Any

import click

from calibrator.cli.base import PATH, WAITING_FOR_REVIEW, encoding_option, json_option, print_json, printable
from calibrator.cli.calibrate import approve_option, calibrate
from calibrator.cli.session import opened


@click.command()
@click.argument("folder", metavar="[DIR]", type=PATH, required=False)
@click.option("--capable", is_flag=True, help="Use the larger pair (11.3 GB), and try a large model's edit.")
@approve_option("auto")
@json_option
def demo(folder: Path | None, capable: bool, approve: str, as_json: bool) -> None:
    """Calibrate an example rubric on two small embedded models.

    Needs no key. The models (1.7 GB) are downloaded on first use.
    """
    from calibrator.workbench.demo import WRITTEN_EDIT, create_demo, try_written_edit

    folder = folder or Path("calibrator-demo-capable" if capable else "calibrator-demo")
    create_demo(folder, capable)
    with opened(folder, as_json) as (workbench, terminal):
        terminal.say(f"Calibrating a vague rubric for model-written product reviews, in {folder}.")
        for name, trial in (try_written_edit(workbench, approve == "auto") if capable else {}).items():
            terminal.trial(name, trial)
            if approve != "auto":
                terminal.say(f"To keep it: calibrator try {shlex.join([str(folder), str(WRITTEN_EDIT)])} --keep")
        # The demo has done its job whether or not its two small models reach the thresholds.
        if calibrate(workbench, terminal, approve) == WAITING_FOR_REVIEW:
            raise click.exceptions.Exit(WAITING_FOR_REVIEW)


class _ListsStarters(click.Command):
    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from calibrator.workbench.starters import starters

        with formatter.section("Starters"):
            formatter.write_text(", ".join(starters()))


@click.command(cls=_ListsStarters)
@click.argument("folder", metavar="DIR", type=PATH)
@click.option("--starter", help="The example that supplies what you leave out. Default, with no samples: reviews.")
@click.option("--rubric", type=PATH, help="Your rubric: YAML, JSON, a grid, or one from Canvas or Google Classroom.")
@click.option("--samples", type=PATH, help="Your samples: a table such as CSV or XLSX, or a folder of documents.")
@click.option("--id", "id_column", metavar="COLUMN", help="The samples' id column.")
@click.option("--text", multiple=True, metavar="COLUMN", help="A column that judges read. Repeat it for several.")
@click.option("--image", "images", multiple=True, metavar="COLUMN", help="A column that names image files.")
@click.option("--judged", metavar="PART", help="last_reply, all_replies, whole or a column. The rest is context.")
@click.option("--group", metavar="COLUMN", help="Shared by related samples. Default: one such as prompt_id.")
@click.option("--judge", "models", multiple=True, metavar="PROVIDER/MODEL", help="Default: from the keys found.")
@encoding_option
@json_option
def init(folder: Path, as_json: bool, **options: Any) -> None:
    """Start a project from a starter rubric or your own files.

    Given samples and no rubric, the project waits for `calibrator draft`.
    """
    from calibrator.files.settings import load_settings

    read = make_project(folder, as_json=as_json, **options)
    settings, place = load_settings(folder), shlex.quote(str(folder))
    if as_json:
        return print_json({"project": str(folder), "judges": [judge.model for judge in settings.judges], "read": read})
    has_rubric = (folder / settings.rubric).exists()
    command = f"run {place}" if has_rubric else f'draft {place} --about "what matters" (or --from FILE)'
    return click.echo(f"{'Then' if len(settings.judges) < 2 else 'Next'}: calibrator {command}")


def make_project(
    folder: Path,
    starter: str | None,
    rubric: Path | None,
    samples: Path | None,
    id_column: str | None,
    text: tuple[str, ...],
    judged: str | None,
    group: str | None,
    models: tuple[str, ...],
    encoding: str | None,
    as_json: bool,
    images: tuple[str, ...] = (),
) -> dict[str, object]:
    """From the options of `init`, which `draft` shares. It says what it read, and returns that as JSON."""
    from calibrator.core.settings import SETTINGS_FILE, Judge
    from calibrator.files.rubrics import read_rubric
    from calibrator.files.sample_columns import SamplesFile
    from calibrator.files.sample_preview import preview
    from calibrator.files.samples import encoding_note
    from calibrator.files.yaml import validate
    from calibrator.providers.families import DEFAULT_MODELS, NO_KEY_OFFER, judges_for
    from calibrator.providers.keys import Keys
    from calibrator.workbench.starters import DEMO, create_project, starters

    examples = starters()
    # A starter's rubric was written for other samples, so the user's own get one only by asking for it.
    is_unwritten = bool(samples and not rubric and not starter)
    starter = starter or DEMO
    if starter not in examples:
        raise click.BadParameter(f"choose one of {', '.join(examples)}.", param_hint="--starter")
    if encoding and not samples:
        raise click.UsageError("--encoding is that of your samples. Name them with --samples.")
    if not samples:
        own = examples[starter].samples
        text, id_column = text or own.text, id_column or own.id
    file = SamplesFile(samples or Path(examples[starter].samples.path), encoding, text)
    read = preview(source := file.source(text, images, id_column, group, judged))
    judges = [validate({"model": model}, Judge, "--judge") for model in models] or judges_for(Keys(folder))[:2]
    create_project(folder, None if is_unwritten else rubric or examples[starter].rubric, source, judges)
    if note := encoding_note(source):
        click.echo(note, err=as_json)
    reading = read_rubric(rubric).summary if rubric else ""
    if as_json:
        click.echo(printable(reading), err=True, nl=bool(reading))
        return read.as_json()

    click.echo(f"Made the project {folder}.")
    borrowed = "none yet" if is_unwritten else f"the {starter} starter; edit it to fit your samples"
    click.echo(f"  Rubric:  {f'{rubric}. {printable(reading)}' if rubric else borrowed}")
    click.echo(f"  Samples: {samples or f'the model-written {starter} example'}")
    click.echo(textwrap.indent(printable(str(read)), "    "))
    click.echo(f"  Judges:  {', '.join(judge.model for judge in judges) or 'none yet'}")
    if len(judges) < 2:
        click.echo(
            f"Calibrating takes two judges of different families. Add them under `judges` in {folder / SETTINGS_FILE}, "
            f"and put their keys in {folder / '.env'} or the environment ({', '.join(list(DEFAULT_MODELS)[:4])}, ...). "
            f"A local server needs no key.\n{NO_KEY_OFFER}"
        )
    return read.as_json()


@click.command()
@click.argument("project", type=PATH, required=False)
@click.option("--port", type=click.IntRange(1, 65535), help="Default: 8501, or the next that is free.")
def ui(project: Path | None, port: int | None) -> None:
    """Open the app in your browser. It listens on this machine only."""
    import tomllib

    from streamlit.web.cli import main as streamlit

    from calibrator.files.settings import load_settings
    from calibrator.workbench.starters import BUNDLED

    if project:
        load_settings(project)
    # As flags, these beat any Streamlit settings in the user's environment.
    config = tomllib.loads((BUNDLED / ".streamlit" / "config.toml").read_text(encoding="utf-8"))
    flags = [flag for section, options in config.items() for flag in _as_flags(section, options)]
    flags += [f"--server.port={port}"] if port else []
    streamlit(["run", str(BUNDLED / "app.py"), *flags, "--", str(project or ".")], prog_name="streamlit")


def _as_flags(name: str, value: object) -> list[str]:
    if isinstance(value, dict):
        return [flag for key, own in value.items() for flag in _as_flags(f"{name}.{key}", own)]
    return [f"--{name}={item}" for item in (value if isinstance(value, list) else [value])]


COMMANDS = (demo, init, ui)

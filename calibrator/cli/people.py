"""The command for people's ratings."""

from pathlib import Path
from typing import Any

import click

from calibrator.cli.base import PATH, json_option, project_argument
from calibrator.cli.rating_options import layout_options, take_layout
from calibrator.cli.session import opened
from calibrator.core.words import plural


@click.command()
@project_argument
@click.option("--import", "file", type=PATH, help="Merge a file of people's ratings into the project.")
@click.option("--dry-run", is_flag=True, help="Say what the import would do, and store nothing.")
@click.option("--rater", metavar="NAME", help="Who gave the ratings, if they are all one person's.")
@layout_options
@click.option("--remove", type=int, metavar="NUMBER", help="Take an import back.")
@click.option("--out", type=PATH, help="Write every rating that counts: .csv, .tsv, .xlsx, .jsonl or .parquet.")
@json_option
def people(project: Path, file: Path | None, remove: int | None, out: Path | None, **options: Any) -> None:
    """Import people's ratings, remove an import, or list the imports."""
    from calibrator.files.text import protect_inputs
    from calibrator.present import import_wording

    layout, rater, dry_run = take_layout(options), options.pop("rater"), options.pop("dry_run")
    if file and remove is not None:
        raise click.UsageError("Give either --import FILE or --remove NUMBER.")
    if not file and (layout.given or rater or dry_run):
        raise click.UsageError("--dry-run, --rater and the layout options go with --import FILE.")
    if out:
        protect_inputs(out, file)
    with opened(project, **options) as (workbench, terminal):
        rubric, merge = workbench.version().rubric, None
        if file:
            terminal.what_was_read(workbench.read_ratings(file, layout).read)
            merge = (workbench.preview_import if dry_run else workbench.import_ratings)(file, layout, rater)
            for section in import_wording.sections(merge, rubric):
                terminal.grid(section)
            terminal.say(f"\n{'Nothing was stored. It has' if dry_run else 'Imported'} {merge.sentence}")
        if remove is not None:
            terminal.say(import_wording.removed(workbench.remove_import(remove)))
        if out:
            workbench.save_people_ratings(out)
            terminal.say(f"Wrote the ratings to {out}.")
        count, imports = len(workbench.people_ratings()), workbench.imports()
        terminal.document(
            {"ratings": count, "imports": [own._asdict() for own in imports], **(merge.counts if merge else {})}
        )
        terminal.say(f"The project has {plural(count, 'rating')} by people.")
        for own in imports:
            terminal.say(f"Import {own.number}, {own.file}: {import_wording.account(own)}", 2)


COMMANDS = (people,)

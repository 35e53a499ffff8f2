"""The command that turns ratings into results."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from calibrator.cli.base import PATH, by_option, encoding_option, json_option
from calibrator.cli.rating_options import reading_options, take_layout


@click.command()
@click.argument("ratings", type=PATH)
@click.option("--labels", type=PATH, help="People's ratings of a random part of the samples, if not in RATINGS.")
@click.option("--labels-layout", metavar="MAPPING", help="The layout options for --labels: '{sample_column: essay}'.")
@by_option
@reading_options
@click.option("--version", help="The rubric version, if the file has several. Default: the last.")
@click.option("--out", type=PATH, help="Write the results as a table.")
@encoding_option
@json_option
def summarize(ratings: Path, rubric: Path | None, out: Path | None, as_json: bool, **options: Any) -> None:
    """Give the mean, pass rate or shares in existing ratings, corrected by people's.

    RATINGS is what `score` wrote, or any table that `analyze` reads. People must have rated samples that were picked
    at random, and that had no part in shaping the rubric.
    """
    from calibrator.agreement.recorded import results
    from calibrator.cli.terminal import Terminal
    from calibrator.core.layout import Layout
    from calibrator.core.results import COLUMNS
    from calibrator.export.ratings import check_name, save_table
    from calibrator.files.rating_account import unsaid
    from calibrator.files.rubrics import load_rubric
    from calibrator.files.text import protect_inputs
    from calibrator.files.yaml import parse_model

    if out:
        check_name(out)
        protect_inputs(out, ratings, options["labels"], options["samples"], rubric)
    options["layout"] = take_layout(options)
    options["labels_layout"] = parse_model(options["labels_layout"] or "{}", Layout, "--labels-layout")
    terminal = Terminal(quiet=as_json)
    with terminal.waiting(f"Reading {ratings.name}"):
        found = results.summarize(ratings, rubric=load_rubric(rubric) if rubric else None, **options)
    if out:
        save_table(out, COLUMNS, found.rows())
    terminal.document(found.as_json())
    terminal.what_was_read(found.read)
    terminal.results(
        replace(found, notes=unsaid(found.notes, found.read)),
        "name those raters with --people, or their file with --labels",
    )
    if out:
        terminal.say(f"Wrote {out}.")


COMMANDS = (summarize,)

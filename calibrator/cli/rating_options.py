"""The options of the commands that read a file of ratings."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from calibrator.cli.base import PATH, split_names

if TYPE_CHECKING:
    from calibrator.core.layout import Layout


def _scales(context: click.Context, option: click.Parameter, given: tuple[str, ...]) -> dict[str, tuple[float, float]]:
    scales = {}
    for scale in given:
        name, _, ends = scale.rpartition("=")
        try:
            low, high = map(float, ends.split(":"))
        except ValueError:
            raise click.BadParameter(f"write {scale!r} as NAME=LOW:HIGH, such as clarity=1:5.") from None
        scales[name.strip() or "*"] = (low, high)
    return scales


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    command = layout_options(command)
    for option in reversed(_READING):
        command = option(command)
    return command


def layout_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_LAYOUT):
        command = option(command)
    return command


_names_option = partial(click.option, metavar="NAMES", multiple=True, callback=split_names)
_READING = (
    click.option("--samples", type=PATH, help="A table of the samples' attributes, and of their text if you have it."),
    click.option("--group", metavar="COLUMN", help="Shared by related samples. Default: one such as prompt_id."),
    click.option("--rubric", type=PATH, help="Gives the scales. Default: inferred from the scores."),
    click.option(
        "--scale", "scales", metavar="NAME=LOW:HIGH", multiple=True, callback=_scales, help="Without NAME=, for all."
    ),
    _names_option("--categories", help="Dimensions with no order: a,b, or '*'."),
    click.option("--drop-off-scale", is_flag=True, help="Treat scores off the scale as missing, instead of stopping."),
    _names_option("--people", help="The raters who are people: a,b."),
)
_LAYOUT = (
    _names_option("--sample-column", help="Names the sample, alone or together."),
    click.option("--rater-column", metavar="NAME", help="Names the rater. Any column may be a path, such as data.by."),
    click.option("--dimension-column", metavar="NAME", help="Names the dimension."),
    _names_option(
        "--score-columns", "--score-column", help="Hold the scores: a,b, or a pattern such as '{rater}_{dimension}'."
    ),
    click.option("--raters-in-rows", is_flag=True, help="Each row is a rater, and the headers name the samples."),
)


def take_layout(options: dict[str, Any]) -> "Layout":
    """Removes its options from those of the command."""
    from calibrator.core.layout import Layout
    from calibrator.files.yaml import validate

    return validate({name: options.pop(name) for name in Layout.model_fields}, Layout, "The options")

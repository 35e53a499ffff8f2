"""Bars and legends as HTML, which wraps long names and draws at once."""

from collections.abc import Iterable
from itertools import cycle

import pandas as pd
from markupsafe import Markup

from calibrator.html.markup import div, tag, text

_PALETTE = [
    "#2f5bd3",
    "#d66e10",
    "#17724a",
    "#9a3fb5",
    "#b3261e",
    "#0e8c9c",
    "#8a7a00",
    "#d14d8b",
    "#5d6679",
    "#1c2333",
]


def colours_for(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), cycle(_PALETTE)))


def legend(colours: dict[str, str]) -> Markup:
    entries = (div(tag("i", style=f"background:{colour}"), name, css="own") for name, colour in colours.items())
    return div(*entries, css="legend soft")


def score_distribution(counts: pd.DataFrame) -> Markup:
    """`counts` has the columns rater, level and samples."""
    colours, most = colours_for(counts["rater"]), max(int(counts["samples"].max()), 1)
    bars: dict[str, list[Markup]] = {level: [] for level in counts["level"]}
    for rater, level, samples in counts.itertuples(index=False):
        style = f"height:{samples / most:.1%};background:{colours[rater]}"
        bars[level].append(tag("span", style=style, title=f"{rater}: {samples:,}"))
    groups = (div(div(*group, css="bars"), div(level, css="soft")) for level, group in bars.items())
    return div(
        div(*groups, css="histogram"),
        legend(colours),
        text(f"Samples at each level. The tallest bar is {most:,}.", "soft") if counts["samples"].any() else "",
        css="stack",
    )


def divergence_by_value(shares: pd.DataFrame) -> Markup:
    """`shares` has the columns value, samples, divergent and share."""
    rows = [
        div(
            div(text(value), tag("span", f"{share:.0%} ({divergent:,} of {samples:,})", css="soft whole"), css="row"),
            div(tag("span", css="fill", style=f"width:{share:.1%};background:{_PALETTE[1]}"), css="gauge"),
        )
        for value, samples, divergent, share in shares.sort_values("share", ascending=False).itertuples(index=False)
    ]
    return div(*rows, css="reading shares")

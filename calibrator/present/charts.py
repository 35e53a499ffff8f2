"""Charts that need no script. Bars and legends are HTML, which wraps long names and draws at once."""

import math
from collections.abc import Collection, Iterable, Sequence
from itertools import cycle, pairwise

import pandas as pd
from markupsafe import Markup

from calibrator.core.records import Round
from calibrator.present.markup import div, pill, tag, text

_WIDTH = 700
_PALETTE = [
    "light-dark(#2f5bd3,#7c9dff)",
    "light-dark(#d66e10,#f0994a)",
    "light-dark(#17724a,#4fc48a)",
    "light-dark(#9a3fb5,#cd8ae3)",
    "light-dark(#b3261e,#ff8278)",
    "light-dark(#0e8c9c,#45c3d3)",
    "light-dark(#8a7a00,#cdbb3c)",
    "light-dark(#d14d8b,#f08ab8)",
    "light-dark(#5d6679,#a3acc0)",
    "light-dark(#1c2333,#e6e9f2)",
]
# The app shows an SVG as an image, which knows the page's colour scheme but none of its variables.
_SVG = Markup(
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {} 230" font-family="sans-serif" style="fill:{}">'
    "<style>svg:root{{color-scheme:light dark}}</style>{}</svg>"
)
_LABELS, _GRID = "light-dark(#5d6679,#a3acc0)", "light-dark(#dfe3ec,#333a4b)"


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
        text(f"Samples with each answer. The tallest bar is {most:,}.", "soft") if counts["samples"].any() else "",
        css="stack",
    )


def divergence_by_value(shares: pd.DataFrame, named: Collection[str] = ()) -> Markup:
    """`shares` has the columns value, samples, divergent and share. Values that a finding has `named` are marked."""
    ordered = shares.sort_values("share", ascending=False, kind="stable")
    ordered = ordered.sort_values("value", key=lambda values: ~values.isin(named), kind="stable")
    rows = [
        div(
            div(
                text(value),
                pill("Named above", "warn") if value in named else "",
                tag("span", f"{share:.0%} ({divergent:,} of {samples:,})", css="soft whole"),
                css="row",
            ),
            div(tag("span", css="fill", style=f"width:{share:.1%};background:{_PALETTE[1]}"), css="gauge"),
        )
        for value, samples, divergent, share in ordered.itertuples(index=False)
    ]
    return div(*rows, css="reading shares")


def agreement_over_rounds(rounds: Sequence[Round]) -> tuple[Markup, Markup]:
    """As SVG, and its legend. An undefined figure leaves a gap."""
    steps = [f"{f'Round {step}' if step else 'Start'} (v{measured.version})" for step, measured in enumerate(rounds)]
    xs = [40 + (_WIDTH - 40) * (position + 0.5) / len(steps) for position in range(len(steps))]
    figures = [{name: own.objective for name, own in measured.measurement.dimensions.items()} for measured in rounds]
    colours = colours_for(name for own in figures for name in own)
    low = math.floor(4 * min(0, *(ccc or 0 for own in figures for ccc in own.values()))) / 4

    def y(value: float) -> float:
        return 10 + 190 * (1 - value) / (1 - low)

    label = Markup('<text x="{:.1f}" y="{:.1f}" text-anchor="{}" font-size="14">{}</text>')
    line = Markup('<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" style="stroke:{}" stroke-width="{}"/>')
    dot = Markup('<circle cx="{:.1f}" cy="{:.1f}" r="4.5" style="fill:{}"/>')
    marks = [label.format(xs[n], 222, "middle", steps[n]) for n in range(0, len(steps), math.ceil(len(steps) / 6))]
    for tick in (quarter / 4 for quarter in range(int(4 * low), 5)):
        marks += [line.format(40, y(tick), _WIDTH, y(tick), _GRID, 1), label.format(34, y(tick) + 4, "end", tick)]
    for name, colour in colours.items():
        places = [None if (ccc := own.get(name)) is None else (x, y(ccc)) for x, own in zip(xs, figures, strict=True)]
        marks += [line.format(*a, *b, colour, 2) for a, b in pairwise(places) if a and b]
        marks += [dot.format(*place, colour) for place in places if place]
    return _SVG.format(_WIDTH, _LABELS, Markup("").join(marks)), legend(colours)

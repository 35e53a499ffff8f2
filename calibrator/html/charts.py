"""Charts that need no script. Bars and legends are HTML, which wraps long names and draws at once."""

import math
from collections.abc import Iterable, Sequence
from itertools import cycle, pairwise

import pandas as pd
from markupsafe import Markup

from calibrator.html.markup import div, tag, text
from calibrator.records import Round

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


def round_points(rounds: Sequence[Round]) -> pd.DataFrame:
    rows = [
        (f"{f'Round {step}' if step else 'Start'} (v{measured.version})", name, report.ccc)
        for step, measured in enumerate(rounds)
        for name, report in measured.measurement.dimensions.items()
    ]
    return pd.DataFrame(rows, columns=["step", "dimension", "agreement"]).astype({"agreement": float})


def lines_over_rounds(points: pd.DataFrame) -> Markup:
    """`round_points` as SVG, for where no script may run. An undefined figure leaves a gap."""
    steps, colours = list(dict.fromkeys(points["step"])), colours_for(points["dimension"])
    low = math.floor(4 * min(0.0, float(points["agreement"].fillna(0).min()))) / 4
    xs = {step: 40 + 860 * (position + 0.5) / len(steps) for position, step in enumerate(steps)}

    def y(value: float) -> float:
        return 10 + 190 * (1 - value) / (1 - low)

    label = Markup('<text x="{:.1f}" y="{:.1f}" text-anchor="{}" font-size="12" fill="#5d6679">{}</text>')
    line = Markup('<path d="M{:.1f} {:.1f}L{:.1f} {:.1f}" stroke="{}" stroke-width="{}"/>')
    dot = Markup('<circle cx="{:.1f}" cy="{:.1f}" r="4.5" fill="{}"/>')
    marks = [label.format(xs[step], 222, "middle", step) for step in steps[:: math.ceil(len(steps) / 8)]]
    for tick in (quarter / 4 for quarter in range(int(4 * low), 5)):
        marks += [line.format(40, y(tick), 900, y(tick), "#dfe3ec", 1), label.format(34, y(tick) + 4, "end", tick)]
    for name, colour in colours.items():
        own = points[points["dimension"] == name]
        places = [(xs[step], y(value)) for step, value in zip(own["step"], own["agreement"], strict=True)]
        marks += [line.format(*a, *b, colour, 2) for a, b in pairwise(places) if not math.isnan(a[1] + b[1])]
        marks += [dot.format(*place, colour) for place in places if not math.isnan(place[1])]
    frame = Markup('<svg viewBox="0 0 900 230" role="img" aria-label="Agreement (CCC) over rounds">{}</svg>')
    return div(frame.format(Markup("").join(marks)), legend(colours))

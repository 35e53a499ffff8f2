"""Charts. Bars and legends are HTML, which wraps long names and draws at once; lines are Vega-Lite,
where users' text is only ever data, never a field's name."""

from collections.abc import Iterable
from itertools import cycle

import pandas as pd
import streamlit as st
from markupsafe import Markup

from calibrator.ui.markup import div, show, tag, text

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


def _colours(names: Iterable[str]) -> dict[str, str]:
    return dict(zip(dict.fromkeys(names), cycle(_PALETTE)))


def _legend(colours: dict[str, str]) -> Markup:
    entries = (div(tag("i", style=f"background:{colour}"), name, css="own") for name, colour in colours.items())
    return div(*entries, css="legend soft")


def agreement_over_rounds(points: pd.DataFrame) -> None:
    """`points` has the columns step, dimension and agreement."""
    scale = {"domain": [min(0.0, float(points["agreement"].fillna(0).min())), 1]}
    colours = _colours(points["dimension"])
    palette = {"domain": list(colours), "range": list(colours.values())}
    encoding = {
        "x": {"field": "step", "type": "ordinal", "sort": None, "title": None, "axis": {"labelAngle": 0}},
        "y": {"field": "agreement", "type": "quantitative", "title": "Agreement (CCC)", "scale": scale},
        "color": {"field": "dimension", "type": "nominal", "scale": palette, "legend": None},
        "tooltip": [{"field": "dimension"}, {"field": "step"}, {"field": "agreement", "format": ".2f"}],
    }
    padding = dict.fromkeys(("top", "right", "bottom", "left"), 6)
    mark = {"type": "line", "point": {"size": 70}}
    spec = {"height": 240, "padding": padding, "background": "transparent", "mark": mark, "encoding": encoding}
    st.vega_lite_chart(points, spec, width="stretch")
    show(_legend(colours))


def score_distribution(counts: pd.DataFrame) -> None:
    """`counts` has the columns rater, level and samples."""
    colours, most = _colours(counts["rater"]), max(int(counts["samples"].max()), 1)
    bars: dict[str, list[Markup]] = {level: [] for level in counts["level"]}
    for rater, level, samples in counts.itertuples(index=False):
        style = f"height:{samples / most:.1%};background:{colours[rater]}"
        bars[level].append(tag("span", style=style, title=f"{rater}: {samples:,}"))
    groups = (div(div(*group, css="bars"), div(level, css="soft")) for level, group in bars.items())
    show(
        div(*groups, css="histogram"),
        _legend(colours),
        text(f"Samples at each level. The tallest bar is {most:,}.", "soft") if counts["samples"].any() else "",
    )


def divergence_by_value(shares: pd.DataFrame) -> None:
    """`shares` has the columns value, samples, divergent and share."""
    rows = [
        div(
            div(text(value), tag("span", f"{share:.0%} ({divergent:,} of {samples:,})", css="soft whole"), css="row"),
            div(tag("span", css="fill", style=f"width:{share:.1%};background:{_PALETTE[1]}"), css="gauge"),
        )
        for value, samples, divergent, share in shares.sort_values("share", ascending=False).itertuples(index=False)
    ]
    show(div(*rows, css="reading shares"))

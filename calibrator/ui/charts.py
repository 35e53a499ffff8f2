"""Charts, as Vega-Lite. Users' text is only ever data in them, never a field's name."""

from typing import Any

import pandas as pd
import streamlit as st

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


def _draw(data: pd.DataFrame, height: int, spec: dict[str, Any]) -> None:
    st.vega_lite_chart(data, {"height": height, "background": "transparent", **spec}, width="stretch")


def _colour(field: str) -> dict[str, Any]:
    legend = {"orient": "bottom", "title": None, "columns": 4, "labelLimit": 160}
    return {"field": field, "type": "nominal", "sort": None, "scale": {"range": _PALETTE}, "legend": legend}


def agreement_over_rounds(points: pd.DataFrame) -> None:
    """`points` has the columns step, dimension and agreement."""
    scale = {"domain": [min(0.0, float(points["agreement"].fillna(0).min())), 1]}
    encoding = {
        "x": {"field": "step", "type": "ordinal", "sort": None, "title": None, "axis": {"labelAngle": 0}},
        "y": {"field": "agreement", "type": "quantitative", "title": "Agreement (CCC)", "scale": scale},
        "color": _colour("dimension"),
        "tooltip": [{"field": "dimension"}, {"field": "step"}, {"field": "agreement", "format": ".2f"}],
    }
    _draw(points, 300, {"mark": {"type": "line", "point": {"size": 70}}, "encoding": encoding})


def score_distribution(counts: pd.DataFrame) -> None:
    encoding = {
        "x": {"field": "level", "type": "ordinal", "sort": None, "title": "Level", "axis": {"labelAngle": 0}},
        "xOffset": {"field": "rater", "sort": None},
        "y": {"field": "samples", "type": "quantitative", "title": "Samples"},
        "color": _colour("rater"),
    }
    _draw(counts, 300, {"mark": {"type": "bar", "tooltip": True}, "encoding": encoding})


def divergence_by_value(shares: pd.DataFrame) -> None:
    labelled = shares.assign(label=shares["value"] + " (" + shares["samples"].astype(str) + ")")
    scale = {"domain": [0, max(0.1, float(shares["share"].max()))]}
    axis = {"format": ".0%", "tickCount": 5}
    encoding = {
        "y": {"field": "label", "type": "nominal", "sort": "-x", "title": None, "axis": {"labelLimit": 200}},
        "x": {
            "field": "share",
            "type": "quantitative",
            "title": "Share of samples that split",
            "axis": axis,
            "scale": scale,
        },
        "tooltip": [{"field": "value"}, {"field": "divergent"}, {"field": "samples"}],
    }
    _draw(
        labelled, max(150, 70 + 26 * len(shares)), {"mark": {"type": "bar", "color": _PALETTE[1]}, "encoding": encoding}
    )

"""Lines in Vega-Lite, where users' text is only ever data, never a field's name."""

import pandas as pd
import streamlit as st

from calibrator.html.charts import colours_for, legend
from calibrator.ui.markup import show


def agreement_over_rounds(points: pd.DataFrame) -> None:
    """`points` has the columns step, dimension and agreement."""
    scale = {"domain": [min(0.0, float(points["agreement"].fillna(0).min())), 1]}
    colours = colours_for(points["dimension"])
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
    show(legend(colours))

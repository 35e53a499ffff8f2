"""The figures that the app and the report share, as plain HTML. Nothing here imports Streamlit."""

from importlib.resources import files

STYLE = files(__name__).joinpath("style.css").read_text(encoding="utf-8")

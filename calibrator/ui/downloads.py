"""Buttons that download a file, which is made only when one is clicked."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial

import streamlit as st

from calibrator.core.results import Scored
from calibrator.export.ratings import AsFile, as_csv, as_xlsx
from calibrator.export.tables import as_latex, as_word, as_zipped_csv
from calibrator.present.tables import Table
from calibrator.ui.kept import Form
from calibrator.workbench import Workbench

_CHANGED_BY_EXCEL = re.compile(r"(?!(0|[1-9]\d{0,10})$)\d[\d./:eE-]*")
"""What it takes for a number or a date, but for short whole numbers: 007, 3-1, 1.10, or an 18-digit pupil's number."""


def offer_file(label: str, make: Callable[[], bytes | str], name: str) -> None:
    st.download_button(label, make, name, on_click="ignore")


class SampleTables:
    """Tables that hold samples' ids, as CSV or for Excel. Draws that choice, which holds on every page."""

    def __init__(self, ids: Iterable[str]) -> None:
        about = "Excel opens the id 007 in a CSV file as 7. In a workbook, it stays as it is."
        at_risk = any(map(_CHANGED_BY_EXCEL.fullmatch, ids))
        self._for_excel = Form("downloads").field(st.checkbox, "Tables as Excel files", "excel", at_risk, help=about)

    def offer(self, label: str, make: Callable[[AsFile], bytes], stem: str) -> None:
        as_file, suffix = (as_xlsx, ".xlsx") if self._for_excel else (as_csv, ".csv")
        offer_file(label, partial(make, as_file), stem + suffix)


def offer_report(workbench: Workbench, version: int, scored: Scored | None = None) -> None:
    offer_file("Download the report", partial(workbench.report, None, version, scored), f"report-v{version}.html")


def offer_tables(tables: Sequence[Table], name: str) -> None:
    """`name` is the files' and the buttons' own."""
    csv = (".zip", as_zipped_csv) if tables[1:] else (".csv", lambda only: as_csv(*only[0].as_data()))
    with st.container(horizontal=True):
        for label, (suffix, write) in {"CSV": csv, "LaTeX": (".tex", as_latex), "Word": (".docx", as_word)}.items():
            data, key = partial(write, tables), f"{name} as {label}"
            st.download_button(label, data, name + suffix, key=key, on_click="ignore", icon=":material/download:")

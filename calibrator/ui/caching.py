"""Keeps what a page has worked out, between runs and tabs. A `stamp` argument says when it is out of date."""

from collections.abc import Callable
from typing import ParamSpec, TypeVar

import streamlit as st

from calibrator.core.layout import Layout
from calibrator.core.rubric import Total
from calibrator.workbench import Workbench

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def cached(
    max_entries: int = 4, show_spinner: bool | str = False
) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    return st.cache_resource(
        max_entries=max_entries, show_spinner=show_spinner, hash_funcs={Workbench: id, Layout: repr, Total: repr}
    )

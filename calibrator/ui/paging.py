"""Long lists, a page at a time."""

from collections.abc import Sequence
from typing import TypeVar

import streamlit as st

Item = TypeVar("Item")


def one_page(items: Sequence[Item], size: int, label: str) -> list[Item]:
    """Draws a chooser if there are several pages."""

    def title(start: int) -> str:
        return f"{start + 1:,} to {min(start + size, len(items)):,} of {len(items):,}"

    starts = range(0, len(items), size)
    start = st.selectbox(label, starts, format_func=title, width=260) if starts[1:] else 0
    return list(items[start : start + size])

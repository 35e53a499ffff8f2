"""A table in words, which the terminal and the app each draw in their own way."""

from collections.abc import Sequence
from typing import NamedTuple


class Grid(NamedTuple):
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    key: str = ""

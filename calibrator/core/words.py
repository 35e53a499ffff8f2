"""Names and numbers as people write them."""

import math
import re
import unicodedata


def column_key(name: str) -> str:
    """Equal for names that differ in case, width or spacing: "Sample ID" and "sample_id"."""
    name = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\s\u200b\ufeff]+|(?<=\w)[_-](?=\w)", "", name)


def number(value: float | None, signed: bool = False) -> str:
    return "undefined" if value is None else f"{value:+z.2f}" if signed else f"{value:z.2f}"


def half_up(value: float, digits: int) -> float:
    """As at school and in spreadsheets. `round` takes 3.125 down but 3.375 up, and goes by a sum's last bit."""
    scale = 10**digits
    return math.copysign(math.floor((abs(value) + 1e-12) * scale + 0.5) / scale, value) + 0.0


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def excerpt(text: str, limit: int) -> str:
    """A long text keeps only its two ends, and shows the cut."""
    text = text.strip()
    return text if len(text) <= limit else f"{text[: limit * 2 // 3]} […] {text[-(limit // 3) :]}"

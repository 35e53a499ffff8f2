"""HTML tags. Everything that is not Markup is escaped, so text from users and models stays text."""

from collections.abc import Iterable, Sequence
from typing import Literal

from markupsafe import Markup, escape

SHORT_CELL = 14

Tone = Literal["good", "warn", "bad", "info", "plain"]

TONES: dict[str, Tone] = {
    "better": "good",
    "promising": "info",
    "improved": "good",
    "worse": "bad",
    "blocked": "bad",
    "unchanged": "plain",
}


def tag(name: str, *children: object, css: str = "", style: str = "", title: str = "") -> Markup:
    given = {"class": css, "style": style, "title": title}
    attributes = Markup("").join(Markup(' {}="{}"').format(key, value) for key, value in given.items() if value)
    return Markup("<{0}{1}>{2}</{0}>").format(name, attributes, Markup("").join(map(escape, children)))


def div(*children: object, css: str = "", style: str = "") -> Markup:
    return tag("div", *children, css=css, style=style)


def text(content: object, css: str = "") -> Markup:
    return div(content, css=f"own {css}")


def pill(label: str, tone: Tone) -> Markup:
    return tag("span", label, css=f"pill {tone}")


def verdict_pill(word: str) -> Markup:
    return pill(word.capitalize(), TONES.get(word, "warn"))


def card(*children: object) -> Markup:
    return div(*children, css="card")


def cards(items: Iterable[object], least_width: int = 420) -> Markup:
    return div(*items, css="cards", style=f"--least: min({least_width}px, 100%)")


def _cell(content: object) -> Markup:
    """A short cell is never wrapped, since 1,320 broken over two lines reads as 1,32."""
    return tag("td", content, css="whole" if len(str(content)) <= SHORT_CELL else "own")


def table(header: Sequence[str], rows: Iterable[Sequence[object]], css: str = "") -> Markup:
    head = tag("tr", *(tag("th", cell) for cell in header)) if header else ""
    return tag("table", head, *(tag("tr", *map(_cell, row)) for row in rows), css=f"grid {css}")


def banner(tone: Tone, title: str, body: object = "") -> Markup:
    return div(text(title, "strong"), text(body) if body else "", css=f"callout {tone}")

"""The shell of a report: one HTML file that loads nothing and runs nothing."""

from collections.abc import Iterable, Iterator
from importlib.resources import files
from pathlib import Path

from markupsafe import Markup

from calibrator.core.errors import CalibratorError
from calibrator.core.records import now
from calibrator.files.text import write_file
from calibrator.present import STYLE
from calibrator.present.markup import div, tag, text

Parts = Iterator[Markup]

# The figures' bars are placed by style attributes, which no hash can allow.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_PAGE = Markup("""<!doctype html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{title}</title><style>{style}</style></head>
<body>{body}</body></html>
""")


def body_of(title: str, byline: str, sections: Iterable[tuple[str, Iterable[Markup]]]) -> Markup:
    """A section with nothing in it is left out."""
    filled = ((heading, parts) for heading, own in sections if (parts := list(own)))
    return div(
        tag("h1", title),
        text(f"{byline} Written on {now()[:10]}.", "soft"),
        *(tag("section", tag("h2", heading), *parts, css="stack") for heading, parts in filled),
    )


def document(title: str, body: Markup) -> str:
    style = STYLE + files("calibrator.present").joinpath("report.css").read_text(encoding="utf-8")
    return str(_PAGE.format(policy=Markup(_POLICY), title=title, style=Markup(style), body=body))


def check_report_name(out: Path) -> None:
    if out.suffix.lower() not in (".html", ".htm"):
        raise CalibratorError(f"{out}: the report is HTML, so end its name in .html. A browser can print it.")


def save_report(page: str, out: Path) -> None:
    check_report_name(out)
    write_file(out, page)

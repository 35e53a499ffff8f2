"""Results in sentences and rows, for the terminal and the app alike."""

from collections.abc import Sequence

from markupsafe import Markup

from calibrator.core.ratings import PEOPLE
from calibrator.core.results import Difference, Figure, Results
from calibrator.core.words import half_up, number, plural
from calibrator.present.figures import grid_card
from calibrator.present.grid import Grid
from calibrator.present.markup import banner, card, cards, div, pill, table, text


def subject(row: Figure | Difference) -> str:
    return f"share of {row.category}" if row.category else row.measure


def _value(row: Figure | Difference, value: float | None) -> str:
    is_gap = isinstance(row, Difference)
    if value is None or row.measure == "mean":
        return number(value and half_up(value, 2), is_gap)
    return f"{100 * half_up(value, 3):+z.1f}" if is_gap else f"{half_up(value, 3):z.1%}"


def _estimate(row: Figure | Difference) -> str:
    if row.low is None:
        return _value(row, row.estimate)
    unit = " points" if isinstance(row, Difference) and row.measure != "mean" else ""
    return f"{_value(row, row.estimate)}{unit} ({_value(row, row.low)} to {_value(row, row.high)})"


def _columns(rows: Sequence[Figure | Difference]) -> tuple[list[str], list[list[str]]]:
    """A corrected figure and the judges' own never share a column."""
    if not any(row.corrected for row in rows):
        return ["Judges alone (95%)"], [[_estimate(row)] for row in rows]
    cells = [[_estimate(r), _value(r, r.judges_alone)] if r.corrected else ["", _estimate(r)] for r in rows]
    return ["Corrected (95%)", "Judges alone"], cells


def _labels(figure: Figure) -> str:
    return f"{figure.labels:,}" if figure.corrected else ""


def _figures(title: str, figures: list[Figure], by: str | None, key: str = "") -> Grid:
    header, cells = _columns(figures)
    labelled = any(figure.labels for figure in figures)
    rows = [
        [f.dimension, subject(f), *filter(None, [f.group]), *own, f"{f.samples:,}", *[_labels(f)] * labelled]
        for f, own in zip(figures, cells, strict=True)
    ]
    return Grid(
        title, ["Dimension", "Figure", *filter(None, [by]), *header, "Samples", *["Labels"] * labelled], rows, key
    )


def _key(results: Results) -> str:
    if not any(figure.corrected for figure in results.figures):
        return "These are the judges' own figures. Intervals allow for chance, but not for judges' mistakes."
    who = "people" if results.reference == PEOPLE else f"the model {results.reference}, not people,"
    return (
        f"A corrected figure estimates what {who} would give on all samples like these. "
        "It holds only if the labelled samples were picked at random."
    )


def grids(results: Results) -> list[Grid]:
    found = [_figures("Results", [f for f in results.figures if f.group is None], None, _key(results))]
    if grouped := [figure for figure in results.figures if figure.group is not None]:
        found.append(_figures(f"By {results.by}", grouped, results.by))
    if differences := results.differences:
        header, cells = _columns(differences)
        rows = [
            [d.dimension, subject(d), f"{d.group} minus {d.minus}", *own, "yes" if d.paired else "no"]
            for d, own in zip(differences, cells, strict=True)
        ]
        key = "Groups are paired on the prompts that they share. " * any(d.paired for d in differences) + (
            "A difference is clear if its interval leaves out 0, but among many, about one in twenty does so by chance."
        )
        found.append(Grid("Differences", ["Dimension", "Figure", "Groups", *header, "Paired"], rows, key))
    return found


def next_labels(results: Results) -> list[str]:
    """For each corrected dimension, by its widest interval."""
    corrected = [f for f in results.figures if f.corrected and f.group is None and f.measure != "not applicable"]
    by_width = sorted(corrected, key=lambda figure: (figure.high or 0) - (figure.low or 0))
    widest = dict.fromkeys(figure.dimension for figure in corrected) | {f.dimension: f for f in by_width}
    # "Not applicable" counts every sample that was read.
    read = {name: max(f.labels for f in results.figures if f.dimension == name) for name in widest}
    return [
        f"{name}: about {plural(figure.labels_to_halve, 'more label')} would halve the interval."
        if figure.labels_to_halve
        else f"{name}: halving the interval would take about {3 * read[name]:,} more labels, and four times as many "
        "samples."
        for name, figure in widest.items()
        if figure and figure.low is not None
    ]


def results_section(results: Results) -> Markup:
    whole, *parts = grids(results)
    figures = [figure for figure in results.figures if figure.group is None]
    names = dict.fromkeys(figure.dimension for figure in figures)
    return div(
        cards(_card([figure for figure in figures if figure.dimension == name]) for name in names),
        *(banner("warn", "", note) for note in results.notes),
        text("\n".join([*next_labels(results), whole.key]), "soft"),
        *(grid_card(grid, "title") for grid in parts),
        css="stack",
    )


def _card(figures: list[Figure]) -> Markup:
    """Of one dimension."""
    first = figures[0]
    main, rest = (None, figures) if first.category else (first, figures[1:])
    header, cells = _columns(rest)
    labels = f", and {plural(first.labels, 'label')}" if first.corrected else ""
    alone = f" The judges alone give {_value(main, main.judges_alone)}." if main and main.corrected else ""
    basis = pill("Corrected", "good") if first.corrected else pill("Judges alone", "warn")
    return card(
        div(text(first.dimension, "title"), basis, css="row"),
        div(text(f"{main.measure.capitalize()}, with its 95% interval", "soft"), text(_estimate(main), "figure"))
        if main
        else "",
        table(["", *header], [[subject(f), *own] for f, own in zip(rest, cells, strict=True)]) if rest else "",
        text(f"From {plural(first.samples, 'sample')}{labels}.{alone}", "soft"),
    )

"""A report in words and rows, for the terminal and the app alike."""

from collections import Counter

from calibrator.agreement.pairs import Accord, PairsReport, PositionBias
from calibrator.agreement.ranking import Ranked
from calibrator.core.words import number, plural
from calibrator.present.grid import Grid
from calibrator.stats.agreement import Interval

RANKING_COLUMNS = ("Rank", "Item", "Strength", "95% interval", "Elo", "Won-tied-lost")
GLOSSARY = "A lead of 1 in strength, or 174 in Elo, means winning 73% of the time. The average item is 0, or 1500."


def ranking_row(item: Ranked) -> tuple[str, ...]:
    if item.low is not None and item.high is not None:
        interval = f"{number(item.low)} to {number(item.high)}"
    elif item.low is not None:
        interval = f"above {number(item.low)}"
    else:
        interval = "unknown" if item.high is None else f"below {number(item.high)}"
    record = f"{item.wins}-{item.ties}-{item.losses}"
    return str(item.rank), item.id, number(item.strength), interval, f"{item.elo:.0f}", record


def failures(report: PairsReport) -> str:
    [(cause, _)] = Counter(report.failures).most_common(1)
    return f"{plural(len(report.failures), 'comparison')} failed, and are left out. The commonest cause: {cause}"


def sections(report: PairsReport) -> list[Grid]:
    columns = ("Pairs", "Same choice", "Both chose", "Same winner (95%)")
    found = [
        Grid(
            "Position bias",
            ("Judge", "Pairs", "First text wins (95%)", "Same both ways", "Finding"),
            [_bias_row(bias) for bias in report.position_bias],
            "50% is no bias. A judge that changes its winner with the order counts as calling a tie.",
        ),
        Grid(
            "Agreement between raters",
            ("Raters", *columns),
            [(f"{row.a} and {row.b}", *_accord_cells(row)) for row in report.agreement],
            "Same winner is of the pairs in which both chose one. Chance gives 50%.",
        ),
        Grid(
            "Agreement with rubric totals",
            ("Rater", *columns),
            [(row.a, *_accord_cells(row)) for row in report.agreement_with_totals],
            "Totals choose the sample to which the judges' stored ratings give the higher one.",
        ),
    ]
    return [section for section in found if section.rows]


def _share(value: float | None, interval: Interval | None = None) -> str:
    if value is None:
        return "undefined"
    return f"{value:.0%}" + (f" ({interval[0]:.0%} to {interval[1]:.0%})" if interval else "")


def _bias_row(bias: PositionBias) -> tuple[str, ...]:
    low, high = bias.interval
    finding = "favours the first" if low > 0.5 else "favours the second" if high < 0.5 else "no bias shown"
    return bias.rater, f"{bias.pairs:,}", _share(bias.first_wins, bias.interval), _share(bias.consistent), finding


def _accord_cells(row: Accord) -> tuple[str, ...]:
    return f"{row.pairs:,}", _share(row.same_verdict), f"{row.decided:,}", _share(row.same_winner, row.interval)

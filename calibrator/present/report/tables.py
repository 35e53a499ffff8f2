"""A project's results as tables for a paper. They show what the report shows, and no more of the sealed samples."""

from collections.abc import Sequence

from calibrator.core.measurement import Measurement
from calibrator.core.ratings import standard_name
from calibrator.core.spending import sum_by
from calibrator.present.choice import dimensions_table, judges_table
from calibrator.present.report.facts import Facts
from calibrator.present.result_tables import result_tables
from calibrator.present.tables import Dollars, Entry, Figure, Table
from calibrator.stats.agreement import Pair, Share
from calibrator.stats.gain import Gain

_ON_LEVELS = {"mad": "Mean gap", "ccc": "CCC"}
_ON_LABELS = {"agreed": "Agreed", "kappa": "Kappa", "ac1": "AC1"}


def paper_tables(facts: Facts) -> list[Table]:
    """Those that have something to show."""
    measured = _measured(facts, facts.measurement) if facts.measurement else []
    choice = [judges_table(facts.choice), dimensions_table(facts.choice)] if facts.choice.samples else []
    results = result_tables(facts.result.results, facts.result.judges) if facts.result else []
    return [
        table for table in (*results, *measured, _sealed(facts), _edits(facts), *choice, _cost(facts)) if table.rows
    ]


def _figure(pair: Pair, statistic: str) -> Figure:
    return Figure(getattr(pair, statistic), pair.intervals.get(statistic))


def _raters(pair: Pair, standard: str) -> str:
    return pair.a if pair.b == standard else f"{pair.a}, {pair.b}"


def _share(share: Share | None) -> Figure | None:
    return Figure(share.share, share.interval) if share else None


def _measured(facts: Facts, measurement: Measurement) -> list[Table]:
    reports, standard = measurement.dimensions, standard_name(facts.project.reference_model)
    correlation = facts.project.settings.stop.correlation
    note = f"Version {facts.version.number} on the {facts.split} samples, with 95% intervals."
    note += "" if facts.sealed else " Edits are chosen on these samples, so the figures flatter the rubric."
    if aligned := [name for name, report in reports.items() if report.own]:
        note += f" Scores on {', '.join(aligned)} are aligned."

    def pair_tables(name: str, whom: str, pairs: Sequence[tuple[str, bool, Pair]]) -> list[Table]:
        """Levels and labels have different statistics, so each kind has a table."""
        return [
            Table(
                f"{name}-{kind}",
                f"Agreement {whom}, on {kind}",
                ["Dimension", "Raters", "n", *statistics.values()],
                [
                    [
                        dimension,
                        _raters(pair, standard),
                        pair.n,
                        *(_figure(pair, statistic) for statistic in statistics),
                    ]
                    for dimension, is_ordered, pair in pairs
                    if is_ordered == (kind == "levels")
                ],
                note,
            )
            for kind, statistics in (
                ("levels", {correlation: correlation.capitalize(), **_ON_LEVELS}),
                ("labels", _ON_LABELS),
            )
        ]

    between: list[tuple[str, bool, Pair]] = []
    against: list[tuple[str, bool, Pair]] = []
    caught: list[list[Entry]] = []
    for name, report in reports.items():
        applies, is_ordered = f"whether {name} applies", report.kind == "ordered"
        between += [(name, is_ordered, pair) for pair in report.agreement.pairs]
        between += [(applies, False, pair) for pair in report.applies.agreement.pairs] if report.applies else []
        if people := report.people:
            rows = [row for row in (*people.judges, people.panel) if row]
            against += [(name, is_ordered, row) for row in rows] + [(applies, False, pair) for pair in people.applies]
            caught += [[name, row.a, row.n, _share(row.caught), _share(row.false_alarms)] for row in rows if row.caught]
    alphas: list[list[Entry]] = [
        [
            name,
            own.scored,
            Figure(own.agreement.alpha, own.agreement.alpha_interval),
            _standing(own.passed, own.set_aside),
        ]
        for name, own in reports.items()
    ]
    among = f"the judges and {standard}" if facts.project.settings.target == "humans" else "the judges"
    return [
        Table("alpha", f"Krippendorff's alpha among {among}", ["Dimension", "n", "Alpha", "Thresholds"], alphas, note),
        *pair_tables("agreement", "between judges", [row for row in between if row[2].b != standard]),
        *pair_tables("accuracy", f"with {standard}", against),
        Table(
            "failures",
            f"Failures caught and false alarms, against {standard}",
            ["Dimension", "Rater", "n", "Failures caught", "False alarms"],
            caught,
            note,
        ),
    ]


def _standing(passed: bool, set_aside: bool) -> str:
    return "too few samples" if set_aside else "met" if passed else "not met"


def _gain(gain: Gain) -> list[Entry]:
    interval = None if gain.low is None or gain.high is None else (gain.low, gain.high)
    return [gain.n, gain.before, gain.after, Figure(gain.gain, interval)]


def _target(facts: Facts) -> str:
    aimed = facts.project.settings.target == "humans"
    return f"with {standard_name(facts.project.reference_model)}" if aimed else "between judges"


def _sealed(facts: Facts) -> Table:
    sealed, rows = facts.sealed, []
    if facts.run and sealed and sealed.first_version != facts.run.measured_version:
        reports = sealed.after.dimensions
        rows = [[name, reports[name].statistic, *_gain(gain)] for name, gain in sealed.gains.items()]
    aligned = ", ".join(sealed.own_gains) if sealed else ""
    return Table(
        "gains",
        f"Agreement {_target(facts)}, before and after calibrating",
        ["Dimension", "Statistic", "n", "Before", "After", "Gain"],
        rows,
        "On the sealed samples, which no edit saw, with paired 95% intervals."
        + f" After calibrating, scores on {aligned} are aligned." * bool(aligned),
    )


def _edits(facts: Facts) -> Table:
    rows = [
        [version.number, name, trial.statistic, *_gain(trial.gain), f"{100 * trial.confidence:.3g}%", trial.verdict]
        for version in facts.versions
        for name, trial in version.evidence.items()
    ]
    header = ["Version", "Dimension", "Statistic", "n", "Before", "After", "Gain", "Level", "Verdict"]
    note = "On the check samples, where edits were chosen, so these gains flatter them. Level is the interval's."
    return Table("edits", "The trials of the edits that were kept", header, rows, note)


def _cost(facts: Facts) -> Table:
    rows: list[list[Entry]] = [
        [spend.judge, spend.calls, spend.prompt_tokens, spend.completion_tokens, Dollars(spend.cost)]
        for spend in sum_by(facts.project.caller.spend(), "judge")
    ]
    header = ["Model", "Calls", "Input tokens", "Output tokens", "Cost"]
    return Table("cost", "What the whole project cost", header, rows, "In US dollars.")

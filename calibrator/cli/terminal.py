"""Tells a run's story at the terminal. Results go to stdout; progress and warnings to stderr."""

from collections.abc import Callable, Mapping, Sequence
from itertools import groupby
from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.status import Status
from rich.table import Table
from rich.text import Text

from calibrator.cli.base import WAYS_OUT, at_a_terminal, print_json, printable
from calibrator.cli.progress import Bars
from calibrator.core.diff import Change
from calibrator.core.listener import Listener
from calibrator.core.measurement import AgainstPeople, DimensionReport, Measurement, PeopleReport
from calibrator.core.ratings import PEOPLE
from calibrator.core.records import Proposal, Round, Run, Sealed, Trial, Version
from calibrator.core.results import Results
from calibrator.core.spending import Estimate, Spend
from calibrator.core.words import number, plural
from calibrator.export.scores import Written
from calibrator.files.images import with_file_names
from calibrator.files.sample_preview import Preview
from calibrator.present import goals, spending, wording
from calibrator.present.conclusion import Conclusion
from calibrator.present.grid import Grid

_COLOURS = {
    "better": "green",
    "promising": "cyan",
    "improved": "green",
    "met": "green",
    "worse": "red",
    "blocked": "red",
}


def _text(text: str, style: str = "") -> Text:
    return Text(printable(with_file_names(text)), style)


def _coloured(word: str) -> Text:
    return _text(word, _COLOURS.get(word, "yellow"))


class Terminal(Listener):
    def __init__(self, quiet: bool, yes: bool = False) -> None:
        self.is_quiet, self._yes = quiet, yes
        self._out = Console(quiet=quiet, highlight=False)
        self._errors = Console(stderr=True, highlight=False)
        self._bars = Bars(self._errors, quiet)
        self._last_version: int | None = None
        self._read: dict[str, object] = {}
        self.offer_rulings: Callable[[bool], None] | None = None

    @property
    def can_ask(self) -> bool:
        return at_a_terminal() and not self.is_quiet

    def document(self, document: dict[str, object], spends: Sequence[Spend] | None = None) -> None:
        """What `--json` prints in place of all the rest."""
        if self.is_quiet:
            spent = {} if spends is None else {"spend": [spend.as_json() for spend in spends]}
            print_json(document | self._read | spent)

    def read(self, preview: Preview) -> None:
        self._read = {"read": preview.as_json()}
        self.say(str(preview))

    def dry_run(self, estimate: Estimate) -> None:
        self.document({"estimate": estimate.as_json()})
        if not self.is_quiet:
            self.spend_table(estimate.first)
            self.estimated(estimate)

    def progress(self, task: str, worker: str, done: int, total: int) -> None:
        self._bars.update(task, worker, done, total)

    def waiting(self, task: str) -> Status:
        """A spinner, for work whose steps cannot be counted."""
        return self._errors.status(_text(task))

    def end_progress(self) -> None:
        self._bars.clear()

    def say(self, text: str | Text, indent: int = 0) -> None:
        self.end_progress()
        line = _text(text) if isinstance(text, str) else text
        if self._out.is_terminal:
            self._out.print(Padding(line, (0, 0, 0, indent), expand=False) if indent else line)
        else:
            self._out.print(Text(" " * indent) + line, soft_wrap=True)

    def heading(self, text: str) -> None:
        self.say(_text(f"\n{text}", "bold"))

    def table(self, columns: Sequence[str], rows: Sequence[Sequence[str | Text]]) -> None:
        self.end_progress()
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 1, 0, 0))
        for column in columns:
            table.add_column(_text(column), overflow="fold")
        for row in rows:
            table.add_row(*(_text(cell) if isinstance(cell, str) else cell for cell in row))
        self._out.print(table)

    def grid(self, grid: Grid) -> None:
        if not grid.rows:
            return
        self.heading(grid.title)
        self.table(grid.header, grid.rows)
        if grid.key:
            self.say(_text(grid.key, "dim"))

    def what_was_read(self, lines: Sequence[str]) -> None:
        for line in lines:
            self.say(line, 0 if line.startswith("Read ") else 2)

    def warning(self, text: str) -> None:
        self.end_progress()
        self._errors.print(_text(f"Note: {text}", "yellow"), soft_wrap=not self._errors.is_terminal)

    def measured(self, measured: Round) -> None:
        if measured.version == self._last_version:
            return
        self._last_version = measured.version
        self.heading(f"Version {measured.version} on {wording.sample_count(measured.measurement, 'check')}")
        self.measurement(measured.measurement)
        if measured.number == 0:
            self.say(_text(wording.glossary(measured.measurement), "dim"))

    def measurement(self, measurement: Measurement) -> None:
        for reports in goals.alike(measurement.dimensions):
            self._goals_table(reports)
        self._say_which_pairs(measurement)
        self.say(_text(wording.thresholds(measurement), "dim"))
        for name, report in measurement.dimensions.items():
            for finding in report.findings:
                self.say(_text(f"{name}, {finding.kind}: ", "cyan") + _text(finding.sentence), 2)
            for caveat in (*goals.on_labels(report), *wording.caveats(report)):
                self.say(_text(f"{name}: ", "yellow") + _text(caveat), 2)
            for split in report.divergent[: 0 if report.passed else 2]:
                self.say(_text(f"{name}, split on {split.sample_id}: {wording.scores(split.scores)}", "dim"), 2)
        self._accuracy(measurement)

    def _goals_table(self, reports: Mapping[str, DimensionReport], sealed: Sealed | None = None) -> None:
        """Each figure with its interval or, given `sealed`, before and after."""
        rows: list[list[str | Text]] = []
        for name, report in reports.items():
            figures = [*(str(goals.of_goal(goal)) for goal in report.goals), number(report.objective)]
            if sealed:
                statistics = [*(goal.statistic for goal in report.goals), "objective"]
                figures = [wording.before_and_after(sealed, name, statistic) for statistic in statistics]
            rows.append([name, *figures, _coloured(goals.standing(report))])
        titles = [goals.title(goal.statistic) + " (95%)" * (sealed is None) for goal in report.goals]
        overall = "CCC" if report.statistic == "CCC" else f"Overall {report.statistic}"
        self.table(("Dimension", *titles, overall, "Thresholds"), rows)

    def _say_which_pairs(self, measurement: Measurement) -> None:
        if any(len(report.agreement.pairs) > 1 for report in measurement.dimensions.values()):
            self.say(_text("The first two figures are the worst of any pair, and the third is the mean of all.", "dim"))

    def _people(self, name: str, report: PeopleReport) -> None:
        def figures(row: AgainstPeople) -> Mapping[str, object]:
            if report.kind != "ordered":
                return {title: "\n".join(filter(None, own)) for title, own in goals.against_people(report, row).items()}
            values = (row.pearson, row.mad, row.bias, row.ccc, row.kappa)
            return dict(zip(("Correlation", "Mean gap", "Bias", "CCC", "Kappa"), map(number, values), strict=True))

        rows = [[row.a, str(row.n), *map(str, figures(row).values())] for row in (*report.judges, report.panel) if row]
        self.say("")
        self.table((f"{name}: against {report.standard}", "n", *figures(report.overall)), rows)
        how = goals.how_compared(report) * (report.kind != "ordered")
        for sentence in filter(None, (how, wording.among_people(report), goals.applies_for_people(report))):
            self.say(sentence, 2)
        if misses := report.overall.misses[:3]:
            standard = report.standard
            worst = "; ".join(
                f"{m.sample_id} got {wording.scores([m.score])}, and {wording.scores([m.people])} from {standard}"
                for m in misses
            )
            self.say(_text(f"Worst misses: {worst}.", "dim"), 2)

    def _accuracy(self, measurement: Measurement) -> None:
        for check in measurement.checks:
            self.say(_text("Check: ", "cyan") + _text(check.sentence), 2)
        for name, report in measurement.dimensions.items():
            if report.people:
                self._people(name, report.people)

    def rulings_wanted(self, stalled: bool) -> None:
        if self.offer_rulings:
            self.offer_rulings(stalled)

    def tried(self, proposals: list[Proposal]) -> None:
        for survivor in proposals:
            if survivor.trial:
                self.heading(f"Round {survivor.round}: tried {plural(len(proposals), 'edit')} to {survivor.dimension}")
                self.trial(survivor.title, survivor.trial)

    def trial(self, subject: str, trial: Trial) -> None:
        self.say(_text(f"{subject}: ") + _coloured(trial.verdict) + _text(f". {trial.sentence}"), 2)
        self.say(f"{wording.trial_figures(trial)} {wording.blind_tally(trial)}".strip(), 2)

    def decided(self, proposal: Proposal) -> None:
        who = "automatically" if proposal.decision and not proposal.decision.by_person else "by you"
        outcome = f"approved {who}, as version {proposal.version}" if proposal.version else f"{proposal.status} {who}"
        self.say(f"The edit to {proposal.dimension} was {outcome}.")

    def result(self, run: Run, conclusion: Conclusion, spends: Sequence[Spend]) -> None:
        if run.sealed:
            self._sealed(run.sealed, run.version)
        self.say("")
        self.spend(spends)
        self.heading(f"{conclusion.title}. {conclusion.sentence}")
        for line in (*conclusion.details, *([WAYS_OUT[conclusion.remedy]] if conclusion.remedy else [])):
            self.say(line)

    def _sealed(self, sealed: Sealed, version: int) -> None:
        self.heading(wording.sealed_title(sealed, version))
        for reports in goals.alike(sealed.after.dimensions):
            self._goals_table(reports, sealed)
        self._say_which_pairs(sealed.after)
        for name, report in sealed.after.dimensions.items():
            outcome, statistic = wording.sealed_change(sealed, name), goals.title(report.statistic)
            shown = name in sealed.gains and outcome != "unchanged"
            figures = f". {statistic} {wording.gain_figures(sealed.gains[name])}." if shown else "."
            self.say(_text(f"{name}: ") + _coloured(outcome) + _text(figures), 2)
            for sentence in goals.on_labels(report):
                self.say(sentence, 4)
            for finding in report.findings[: 0 if report.passed else 1]:
                self.say(f"What remains: {finding.sentence}", 4)
            if name in sealed.gains_with_people:
                gain = wording.gain_figures(sealed.gains_with_people[name])
                self.say(f"With {report.standard}: {report.statistic} {gain}.", 4)
        self._accuracy(sealed.after)

    def written(self, written: Written, out: Path) -> None:
        self.say(f"Wrote {plural(written.ratings, 'rating')} under version {written.version} to {out}.")
        if written.totals:
            self.say(f"Wrote the totals to {written.totals}.")
        for line in wording.agreement_on_totals(written.on_totals, written.on_grades) if written.on_totals else ():
            self.say(line, 2)
        if written.on_own_totals:
            self.say(wording.own_totals(written.on_own_totals))
        if written.failed:
            self.warning(f"{written.failed:,} ratings failed. See `error`; --retry-failed asks again.")

    def results(self, results: Results, way_to_label: str) -> None:
        from calibrator.present.results import grids, next_labels

        for grid in grids(results):
            self.grid(grid)
        for line in (*results.notes, *next_labels(results)):
            self.say(line)
        if results.reference == PEOPLE and not any(figure.corrected for figure in results.figures):
            self.say(f"To correct the results by people's ratings of random samples, {way_to_label}.")

    def spend_table(self, spends: Sequence[Spend]) -> None:
        if len(spends) > 1:
            self.table(spending.SPEND_COLUMNS, spending.spend_rows(spends))

    def spend(self, spends: Sequence[Spend]) -> None:
        self.spend_table(spends)
        self.say(_text(spending.spend_summary(spends), "dim"))

    def estimated(self, estimate: Estimate) -> None:
        # With --json, stdout is the document's alone.
        self.end_progress()
        console = self._errors if self.is_quiet else self._out
        console.print(_text(spending.estimate_summary(estimate), "dim"), soft_wrap=not console.is_terminal)

    def agrees(self, warning: str) -> bool:
        if self._yes or not self.can_ask:
            return self._yes
        self.end_progress()
        return click.confirm(f"{warning} Go ahead?")

    def changes(self, changes: Sequence[Change]) -> None:
        if not changes:
            self.say("The two versions are the same.")
        # Without colour, marks have to carry the difference.
        marks = {"removed": ("[-", "-]"), "added": ("{+", "+}")} if not self._out.color_system else {}
        styles = {"removed": "red strike", "added": "green", "same": ""}
        for dimension, own in groupby(changes, key=lambda change: change.dimension):
            self.say(_text(dimension or "rubric", "bold"))
            for change in own:
                line = _text(f"{change.place}: ", "cyan")
                for kind, text in change.segments():
                    line += _text(text.join(marks.get(kind, ("", ""))), styles[kind])
                self.say(line, 2)

    def history(self, versions: Sequence[Version]) -> None:
        for version in versions:
            self.say(_text(f"Version {version.number}", "bold") + _text(f"  {version.edit}"))
            self.say(_text(wording.approval(version), "dim"), 2)
            for name, trial in version.evidence.items():
                figures = f". {wording.trial_figures(trial)} {wording.blind_tally(trial)}".strip()
                self.say(_text(f"{name}: ") + _coloured(trial.verdict) + _text(figures), 2)

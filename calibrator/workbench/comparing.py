"""Has the judges compare a project's samples, each pair in both orders."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property

from calibrator.agreement.pairs import PairsReport, report_on
from calibrator.core.errors import CalibratorError
from calibrator.core.ratings import Ratings
from calibrator.core.records import Version
from calibrator.core.request import Reply, Request
from calibrator.core.spending import COMPARING, Estimate
from calibrator.core.totals import panel_totals
from calibrator.files.comparisons import Comparison, pair_label
from calibrator.judging.asking import Failure
from calibrator.judging.pair_question import Choice, fields_seen, frame_for, message, read_choice
from calibrator.judging.pairs import Pair, choose_pairs
from calibrator.project.open_project import OpenProject
from calibrator.providers.families import NO_KEY_OFFER

PAIRS_AT_ONCE = 2000

Asked = list[tuple[str, str, str, Request]]
"""The judge, the first sample's id, the second's, and the request."""


class Comparing:
    def __init__(self, project: OpenProject, version: Version, per_sample: int | None = None) -> None:
        self.project = project
        self._version = version
        self.rubric = rubric = version.rubric
        self._per_sample = per_sample or rubric.pairwise.pairs_per_sample
        self.judges = [judge for judge in project.panel.judges if judge.can.write]

    @cached_property
    def pairs(self) -> list[Pair]:
        return choose_pairs(self.project.samples, self._per_sample, self.project.settings.seed)

    def pairs_for_people(self) -> list[Pair]:
        """Those with no sample that is sealed at present."""
        shown = {sample.id for sample in self.project.evidence.shown(self._version)}
        return [(a, b) for a, b in self.pairs if a.id in shown and b.id in shown]

    def is_begun(self) -> bool:
        """Whether a judge has compared under this wording."""
        return any(self.project.store.replies.has_any(frame_for(judge, self.rubric)) for judge in self.judges)

    def _check(self) -> None:
        if not self.judges:
            raise CalibratorError(
                "The tiny embedded models and functions cannot compare two samples: they only score one at a time. "
                f"Add a chat model to the project's judges, or compare pairs yourself in the app. {NO_KEY_OFFER}"
            )
        if not self.pairs:
            raise CalibratorError(
                "There is no pair to compare, since samples meet only within their group and none has two. "
                "Add samples, or change `samples.group` in calibrator.yaml."
            )

    def _parts(self) -> Iterator[Asked]:
        frames = [frame_for(judge, self.rubric) for judge in self.judges]
        fields = fields_seen(self.rubric)
        for start in range(0, len(self.pairs), PAIRS_AT_ONCE):
            shown = (order for pair in self.pairs[start : start + PAIRS_AT_ONCE] for order in (pair, pair[::-1]))
            messages = ((a.id, b.id, message(a.showing(fields).text, b.showing(fields).text)) for a, b in shown)
            yield [(frame.judge.name, a, b, Request(frame, text)) for a, b, text in messages for frame in frames]

    def requests(self) -> Iterator[dict[Request, "_ChoiceReader"]]:
        return map(_asked, self._parts())

    def estimate(self) -> Estimate:
        self._check()
        spends = self.project.asker.estimate(self.requests(), COMPARING)
        return Estimate.exactly(spends)

    def ask(self) -> None:
        """Sends whatever the store lacks."""
        project = self.project
        project.caller.forecast.announce(self.estimate())
        if unable := [judge.name for judge in project.panel.judges if not judge.can.write]:
            project.listener.warning(f"Only chat models can compare, so these are left out: {', '.join(unable)}.")
        project.store.images.keep_those_of(project.samples)
        project.evidence.open_sealed(self._version, "compare")
        for asked in self.requests():
            project.asker.ask(asked, COMPARING, "Comparing")

    def recall(self) -> list[Comparison]:
        """From the store alone, without what was never asked."""
        comparisons = []
        for part in self._parts() if self.is_begun() else ():
            answers = self.project.asker.recall(_asked(part))
            for judge, a, b, request in part:
                for choice in answers.get(request, {}).values():
                    winner, confidence, reason, error = (
                        Choice(None, error=choice.error) if isinstance(choice, Failure) else choice
                    )
                    comparisons.append(Comparison(a, b, winner, judge, confidence, pair_label(a, b), reason, error))
        return comparisons

    def report(self, recalled: list[Comparison], scores: Callable[[], Ratings]) -> PairsReport:
        """On the judges' comparisons and people's. `scores` is slow, and is called only if there are any."""
        comparisons = [*recalled, *self.project.store.people.choices(self.project.samples)]
        totals = panel_totals(self.rubric, scores()) if comparisons else {}
        report, due = report_on(comparisons, totals, self.project.panel.names), 2 * len(self.pairs) * len(self.judges)
        if not (report.ranking and 0 < len(recalled) < due):
            return report
        partial = f"This ranking is partial: the judges have made {len(recalled):,} of {due:,} comparisons."
        ranking = report.ranking._replace(notes=[partial, *report.ranking.notes])
        return report._replace(ranking=ranking, unasked=due - len(recalled))


class _ChoiceReader:
    names: Sequence[str] = ("winner",)

    def read(self, request: Request, reply: Reply) -> dict[str, Choice]:
        return {"winner": read_choice(reply)}


def _asked(part: Asked) -> dict[Request, _ChoiceReader]:
    return dict.fromkeys((request for *_, request in part), _ChoiceReader())

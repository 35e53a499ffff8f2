"""Has the judges compare a project's samples, each pair in both orders."""

from collections.abc import Callable, Iterator, Sequence

from calibrator.errors import CalibratorError
from calibrator.files.comparisons import Comparison
from calibrator.judges.asking import Failure
from calibrator.loop.study import Study
from calibrator.pairwise.design import choose_pairs, pair_label
from calibrator.pairwise.people import stored_choices
from calibrator.pairwise.question import Choice, frame_for, message, read_choice
from calibrator.pairwise.report import Report, report_on
from calibrator.ratings import Ratings
from calibrator.rubric import Rubric
from calibrator.spending import Estimate
from calibrator.store.replies import Reply, Request
from calibrator.totals import panel_totals

PURPOSE = "comparing"
PAIRS_AT_ONCE = 2000

Asked = list[tuple[str, str, str, Request]]
"""The judge, the first sample's id, the second's, and the request."""


class Judging:
    def __init__(self, study: Study, rubric: Rubric, per_sample: int | None = None) -> None:
        self.study = study
        self.rubric = rubric
        self.pairs = choose_pairs(study.samples, per_sample or rubric.pairwise.pairs_per_sample, study.settings.seed)
        self.judges = [judge for judge in study.panel.judges if judge.is_chat]

    def _check(self) -> None:
        if not self.judges:
            raise CalibratorError(
                "Embedded models and functions cannot compare two samples: they only score one at a time. "
                "Add a chat model to the project's judges, or compare pairs yourself in the app."
            )
        if not self.pairs:
            raise CalibratorError(
                "There is no pair to compare, since samples meet only within their group and none has two. "
                "Add samples, or change `samples.group` in calibrator.yaml."
            )

    def _parts(self) -> Iterator[Asked]:
        frames = [frame_for(judge, self.rubric) for judge in self.judges]
        for start in range(0, len(self.pairs), PAIRS_AT_ONCE):
            shown = (order for pair in self.pairs[start : start + PAIRS_AT_ONCE] for order in (pair, pair[::-1]))
            messages = ((a.id, b.id, message(a.text, b.text)) for a, b in shown)
            yield [(frame.judge.name, a, b, Request(frame, text)) for a, b, text in messages for frame in frames]

    def estimate(self) -> Estimate:
        self._check()
        spends = self.study.asker.estimate(map(_asked, self._parts()), PURPOSE)
        return Estimate(first=spends, at_most=spends)

    def ask(self) -> None:
        """Sends whatever the store lacks."""
        study = self.study
        study.caller.forecast.announce(self.estimate())
        if unable := [judge.name for judge in study.panel.judges if not judge.is_chat]:
            study.listener.warning(f"Only chat models can compare, so these are left out: {', '.join(unable)}.")
        study.open_sealed(self.rubric, "compare")
        study.caller.purpose = PURPOSE
        for part in self._parts():
            study.asker.ask(_asked(part), "Comparing")

    def recall(self) -> list[Comparison]:
        """From the store alone, without what was never asked."""
        comparisons = []
        for part in self._parts():
            answers = self.study.asker.recall(_asked(part))
            for judge, a, b, request in part:
                for choice in answers.get(request, {}).values():
                    winner, confidence, reason, error = (
                        Choice(None, error=choice.error) if isinstance(choice, Failure) else choice
                    )
                    comparisons.append(Comparison(a, b, winner, judge, confidence, pair_label(a, b), reason, error))
        return comparisons

    def report(self, recalled: list[Comparison], scores: Callable[[], Ratings]) -> Report:
        """On the judges' comparisons and people's. `scores` is slow, and is called only if there are any."""
        comparisons = [*recalled, *stored_choices(self.study)]
        totals = panel_totals(self.rubric, scores()) if comparisons else {}
        return report_on(comparisons, totals, self.study.panel.names)


class _ChoiceReader:
    names: Sequence[str] = ("winner",)

    def read(self, request: Request, reply: Reply) -> dict[str, Choice]:
        return {"winner": read_choice(reply)}


def _asked(part: Asked) -> dict[Request, _ChoiceReader]:
    return dict.fromkeys((request for *_, request in part), _ChoiceReader())

"""Has the judges compare a project's samples, each pair in both orders."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator

from calibrator.errors import CalibratorError
from calibrator.files.comparisons import Comparison
from calibrator.judges.prices import TOKENS_A_VERDICT, likely_prompt_tokens, price_of
from calibrator.judges.questions import asked_again
from calibrator.loop.study import Study
from calibrator.pairwise.design import choose_pairs, pair_label
from calibrator.pairwise.people import stored_choices
from calibrator.pairwise.question import frame_for, message, read_choice
from calibrator.pairwise.report import Report, report_on
from calibrator.ratings import Ratings
from calibrator.rubric import Rubric
from calibrator.spending import Estimate, Spend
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
        caller = self.study.caller
        usual_reply = {s.judge: s.completion_tokens / s.calls for s in caller.spend() if s.purpose == PURPOSE}
        calls: Counter[str] = Counter()
        prompts: Counter[str] = Counter()
        for part in self._parts():
            for request in caller.unanswered(dict.fromkeys(request for *_, request in part)):
                calls[request.frame.judge.name] += 1
                prompts[request.frame.judge.name] += likely_prompt_tokens(request)
        spends = []
        for judge in self.judges:
            if count := calls[judge.name]:
                replies = round(count * (usual_reply.get(judge.name) or TOKENS_A_VERDICT))
                spends.append(Spend.priced(judge.name, PURPOSE, count, prompts[judge.name], replies, price_of(judge)))
        return Estimate(first=spends, at_most=spends)

    def ask(self) -> None:
        """Sends whatever the store lacks."""
        study = self.study
        study.listener.estimated(self.estimate())
        if unable := [judge.name for judge in study.panel.judges if not judge.is_chat]:
            study.listener.warning(f"Only chat models can compare, so these are left out: {', '.join(unable)}.")
        study.open_sealed(self.rubric, "compare")
        study.caller.purpose = PURPOSE
        deque(self._answers(lambda requests: study.caller.fetch(requests, "Comparing")), maxlen=0)

    def recall(self) -> list[Comparison]:
        """From the store alone, without what was never asked."""
        return list(self._answers(self.study.caller.replies.find))

    def report(self, recalled: list[Comparison], scores: Callable[[], Ratings]) -> Report:
        """On the judges' comparisons and people's. `scores` is slow, and is called only if there are any."""
        comparisons = [*recalled, *stored_choices(self.study)]
        totals = panel_totals(self.rubric, scores()) if comparisons else {}
        return report_on(comparisons, totals, self.study.panel.names)

    def _answers(self, fetch: Callable[[Iterable[Request]], dict[Request, Reply]]) -> Iterator[Comparison]:
        for part in self._parts():
            replies = fetch(request for *_, request in part)
            choices = {request: read_choice(reply) for request, reply in replies.items()}
            again = {asked_again(r, reply): r for r, reply in replies.items() if choices[r].error and not reply.error}
            choices |= {again[request]: read_choice(reply) for request, reply in fetch(again).items()}
            for judge, a, b, request in part:
                if request in choices:
                    winner, confidence, reason, error = choices[request]
                    yield Comparison(a, b, winner, judge, confidence, pair_label(a, b), reason, error)

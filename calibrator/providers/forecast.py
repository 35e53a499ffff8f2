"""Says what work will cost before it is paid for, and has a large bill agreed to."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.listener import Listener
from calibrator.core.settings import Budget, Judge
from calibrator.core.spending import Estimate, Spend, total
from calibrator.providers.budget import Ledger
from calibrator.providers.identity import address_of
from calibrator.providers.prices import price_of
from calibrator.store import Store

MOST_DOLLARS_UNASKED = 10
MOST_UNPRICED_TOKENS_UNASKED = 5_000_000
LONG_REPLY_TOKENS = 300
SURPRISE = 0.5
"""Long replies that pass the forecast by this share of it call for a new estimate."""


class Forecast:
    def __init__(
        self, models: Iterable[Judge], budget: Budget, ledger: Callable[[], Ledger], store: Store, listener: Listener
    ) -> None:
        self._models = {model.name: model for model in models}
        self._budget = budget
        self._ledger = ledger
        self._store = store
        self._listener = listener
        self._estimate = Estimate([], [])
        self._work: str | None = None
        self._is_due = False

    def announce(self, estimate: Estimate, work: str | None = None) -> None:
        """Raises unless it may go ahead. Consent to a named `work` lasts through its pauses."""
        self._estimate, self._work = estimate, work
        self._tell()
        if self._budget.is_set and (short := self._ledger().shortfall(estimate.first)):
            self._listener.short_of_budget(short)

    def _tell(self) -> None:
        estimate, work = self._estimate, self._work
        self._listener.estimated(estimate)
        if self._budget.is_set:
            return
        dollars = total(estimate.at_most).known_cost
        tokens = sum(spend.tokens for spend in estimate.at_most if not (spend.all_priced or self._is_local(spend)))
        size = max(dollars / MOST_DOLLARS_UNASKED, tokens / MOST_UNPRICED_TOKENS_UNASKED)
        key = f"agreed to {work}"
        if size <= max(1, float(self._store.note(key) or 0)):
            return
        amounts = [f"about ${dollars:,.0f}"] * (dollars >= 1)
        amounts += [f"about {tokens / 1e6:,.1f} million tokens at an unknown price"] * (tokens >= 100_000)
        warning = f"This may cost {' and '.join(amounts)}, and the project has no budget."
        if not self._listener.agrees(warning):
            raise CalibratorError(warning, Remedy.CONSENT)
        if work:
            self._store.set_note(key, repr(size))

    @contextmanager
    def aside(self, estimate: Estimate) -> Iterator[None]:
        """Announces a small piece of work, after which any that it interrupted has its own estimate back."""
        interrupted = self._estimate, self._work
        try:
            self.announce(estimate)
            yield
        finally:
            self._estimate, self._work = interrupted

    def _is_local(self, spend: Spend) -> bool:
        return spend.judge in self._models and address_of(self._models[spend.judge]).is_this_machine

    def revise(self, judge: Judge, length: float) -> bool:
        """`length` is that of its replies so far, in tokens. True if a new estimate is now due."""
        price = price_of(judge)

        def revised(spend: Spend) -> Spend:
            extra = round(length * spend.calls) - spend.completion_tokens
            if spend.judge != judge.name or length < LONG_REPLY_TOKENS or extra < SURPRISE * spend.completion_tokens:
                return spend
            cost = spend.known_cost + (price.cost(0, extra) if price else 0)
            return spend._replace(completion_tokens=spend.completion_tokens + extra, known_cost=cost)

        estimate = Estimate(*([revised(spend) for spend in part] for part in self._estimate))
        self._is_due |= estimate != self._estimate
        self._estimate = estimate
        return self._is_due

    def announce_if_due(self) -> bool:
        is_due, self._is_due = self._is_due, False
        if is_due:
            self._listener.warning("The replies are much longer than foreseen, so here is a new estimate.")
            self._tell()
        return is_due

"""Says what work will cost before it is paid for, and has a large bill agreed to."""

from collections.abc import Iterable

from calibrator.errors import NeedsConsent
from calibrator.judges.identity import address_of
from calibrator.judges.prices import price_of
from calibrator.listener import Listener
from calibrator.project import Budget, Judge
from calibrator.spending import Estimate, Spend, total
from calibrator.store.database import Database

MOST_DOLLARS_UNASKED = 10
MOST_UNPRICED_TOKENS_UNASKED = 5_000_000
LONG_REPLY_TOKENS = 300
SURPRISE = 2
"""Long replies that are this many times as long as foreseen call for a new estimate."""


class Forecast:
    def __init__(self, models: Iterable[Judge], budget: Budget, database: Database, listener: Listener) -> None:
        self._models = {model.name: model for model in models}
        self._budget = budget
        self._database = database
        self._listener = listener
        self._estimate = Estimate([], [])
        self._work: str | None = None

    def announce(self, estimate: Estimate, work: str | None = None) -> None:
        """Raises NeedsConsent unless it may go ahead. Consent to a named `work` lasts through its pauses."""
        self._estimate, self._work = estimate, work
        self._listener.estimated(estimate)
        if self._budget.is_set:
            return
        dollars = total(estimate.at_most).known_cost
        tokens = sum(spend.tokens for spend in estimate.at_most if not (spend.all_priced or self._is_local(spend)))
        size = max(dollars / MOST_DOLLARS_UNASKED, tokens / MOST_UNPRICED_TOKENS_UNASKED)
        key = f"agreed to {work}"
        if size <= max(1, float(self._database.note(key) or 0)):
            return
        amounts = [f"about ${dollars:,.0f}"] * (dollars >= 1)
        amounts += [f"about {tokens / 1e6:,.1f} million tokens at an unknown price"] * (tokens >= 100_000)
        warning = f"This may cost {' and '.join(amounts)}, and the project has no budget."
        if not self._listener.agrees(warning):
            raise NeedsConsent(warning)
        if work:
            self._database.set_note(key, repr(size))

    def _is_local(self, spend: Spend) -> bool:
        return spend.judge in self._models and address_of(self._models[spend.judge]).is_this_machine

    def revise(self, lengths: dict[str, float]) -> None:
        """`lengths` are those of judges' first replies, in tokens. A model that thinks writes far more than guessed."""

        def revised(spend: Spend) -> Spend:
            length = lengths.get(spend.judge, 0)
            extra = round(length * spend.calls) - spend.completion_tokens
            if length < LONG_REPLY_TOKENS or extra < (SURPRISE - 1) * spend.completion_tokens:
                return spend
            price = price_of(self._models[spend.judge])
            cost = spend.known_cost + (price.cost(0, extra) if price else 0)
            return spend._replace(completion_tokens=spend.completion_tokens + extra, known_cost=cost)

        estimate = Estimate(*([revised(spend) for spend in part] for part in self._estimate))
        if estimate != self._estimate:
            self._listener.warning("The first replies are much longer than foreseen, so here is a new estimate.")
            self.announce(estimate, self._work)

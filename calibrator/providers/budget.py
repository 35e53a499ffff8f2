"""Keeps spending within the budget. Each request holds the most it could cost until its reply is stored.

Where a model may think without limit there is no such most. Its requests hold a generous allowance, and once that
no longer fits they go one at a time, so only a single reply of unheard-of length can pass the budget.
"""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from calibrator.core.errors import BudgetSpent, CalibratorError, Remedy
from calibrator.core.request import Reply, Request
from calibrator.core.settings import Budget, Judge
from calibrator.core.spending import Spend, sum_by, total
from calibrator.providers.prices import listed_price, most_prompt_tokens, price_of
from calibrator.providers.thinking import reply_limit, thinks_beyond_limit
from calibrator.providers.throttle import POLL_SECONDS, rest

CACHE_WRITE_PREMIUM = 1.25
THINKING_ALLOWANCE = 32_768
HEADROOM = 2
"""Over the longest reply so far, for a model that thinks without limit."""


@dataclass(frozen=True)
class Amount:
    tokens: float = 0
    dollars: float = 0

    def __add__(self, other: "Amount") -> "Amount":
        return Amount(self.tokens + other.tokens, self.dollars + other.dollars)


def check_measurable(budget: Budget, judges: Iterable[Judge]) -> None:
    for judge in judges:
        if budget.dollars is not None and price_of(judge) is None:
            raise CalibratorError(
                f"A budget in dollars cannot be kept, because the price of {judge.model} is unknown. Give "
                f"{judge.name!r} one, in dollars a million tokens, as `price: {{input: 0.5, output: 2}}`; "
                "or set the budget in tokens."
            )


class Ledger:
    def __init__(self, budget: Budget, spends: Sequence[Spend]) -> None:
        self._budget = budget
        self._spent = Amount(sum(s.tokens for s in spends), sum(s.known_cost for s in spends))
        self._held: dict[Request, Amount] = {}
        # Until replies arrive, the mean of those stored stands in for the longest.
        self._longest = {s.judge: s.completion_tokens // s.calls for s in sum_by(spends, "judge") if s.calls}

    def _is_unbounded(self, judge: Judge) -> bool:
        return judge.can.bill and (thinks_beyond_limit(judge) or self._longest.get(judge.name, 0) > reply_limit(judge))

    def most_tokens(self, request: Request, allowance: int = THINKING_ALLOWANCE) -> tuple[int, int]:
        """Of the prompt and of the reply."""
        judge = request.frame.judge
        if request.frame.labels:
            return most_prompt_tokens(request), 1
        reply = reply_limit(judge)
        if self._is_unbounded(judge):
            reply += max(allowance, HEADROOM * self._longest.get(judge.name, 0))
        return most_prompt_tokens(request), reply

    def most(self, request: Request, allowance: int = THINKING_ALLOWANCE) -> Amount:
        judge, (prompt, reply) = request.frame.judge, self.most_tokens(request, allowance)
        price = price_of(judge) if self._budget.dollars is not None else None
        if price and not judge.price:
            price = listed_price(judge, prompt_tokens=prompt, thinking=True) or price
        return Amount(prompt + reply, price.cost(prompt * CACHE_WRITE_PREMIUM, reply) if price else 0)

    def _fitting(self, request: Request) -> Amount | None:
        """What the request must hold, if the budget has room for that now."""
        if self.allows(most := self.most(request)):
            return most
        if self._is_unbounded(request.frame.judge) and not any(self._is_unbounded(r.frame.judge) for r in self._held):
            likely = self.most(request, allowance=0)
            return likely if self.allows(likely) else None
        return None

    def allows(self, amount: Amount) -> bool:
        amounts, budget = (self._spent, amount, *self._held.values()), self._budget
        limits = ((sum(a.tokens for a in amounts), budget.tokens), (sum(a.dollars for a in amounts), budget.dollars))
        return all(limit is None or used <= limit for used, limit in limits)

    async def hold(self, request: Request, stop: asyncio.Event) -> bool:
        """Waits until the request fits. False if the work was stopped first."""
        if not self._budget.is_set:
            return True
        while (most := self._fitting(request)) is None:
            if not self._held:
                raise self.spent_error()
            await rest(POLL_SECONDS, stop)
            if stop.is_set():
                return False
        self._held[request] = most
        return True

    def release(self, request: Request) -> None:
        self._held.pop(request, None)

    def book(self, request: Request, reply: Reply) -> None:
        if not self._budget.is_set or reply.error:
            return
        if reply.prompt_tokens is None or (self._budget.dollars is not None and reply.cost is None):
            raise CalibratorError(
                f"The budget cannot be kept, because {request.frame.judge.name!r} does not report the tokens it "
                "uses. Remove the budget, or use a server that reports them."
            )
        self._spent += Amount(reply.prompt_tokens + (reply.completion_tokens or 0), reply.cost or 0)
        judge, written = request.frame.judge, reply.completion_tokens or 0
        if self._is_unbounded(judge) or written > reply_limit(judge):
            self._longest[judge.name] = max(written, self._longest.get(judge.name, 0))

    def shortfall(self, foreseen: Sequence[Spend]) -> str | None:
        """In words, if what is left of the budget does not cover it."""
        budget, spent, whole = self._budget, self._spent, total(foreseen)
        if budget.dollars is not None and whole.known_cost > (left := max(0, budget.dollars - spent.dollars)):
            places = 2 if whole.known_cost - left >= 0.1 else 4
            needed, has = f"${whole.known_cost:,.{places}f}", f"${left:,.{places}f}"
            return f"This takes about {needed}, and {has} of the budget is left."
        if budget.tokens is not None and whole.tokens > (left := max(0, budget.tokens - spent.tokens)):
            return f"This takes about {whole.tokens:,} tokens, and the budget has {left:,.0f} left."
        return None

    def spent_error(self) -> BudgetSpent:
        budget, spent = self._budget, self._spent
        used = [
            *([f"${spent.dollars:,.4f} of ${budget.dollars:,g}"] if budget.dollars is not None else []),
            *([f"{spent.tokens:,.0f} of {budget.tokens:,} tokens"] if budget.tokens is not None else []),
        ]
        return BudgetSpent(
            f"The budget has no room for more ({' and '.join(used)} spent in this project). "
            "Every reply is stored, and work can go on under a larger one.",
            Remedy.RAISE_BUDGET,
        )

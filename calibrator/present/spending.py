"""What was spent and what work will cost, in words and rows."""

from collections.abc import Sequence

from calibrator.core.spending import CHECKS, COMPARING, DRAFTING, OWN_EDITS, QUESTIONS, Estimate, Spend, total
from calibrator.core.words import plural

SPEND_COLUMNS = ("For", "Model", "Calls", "Tokens", "Cost")


def money(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:,.4f}" if 0 < cost < 0.1 else f"${cost:,.2f}"


def cost(spend: Spend) -> str:
    return (
        f"unknown (at least {money(spend.known_cost)})"
        if spend.cost is None and spend.known_cost
        else money(spend.cost)
    )


def spend_summary(spends: Sequence[Spend]) -> str:
    if not spends:
        return "No calls were made."
    whole = total(spends)
    return f"{plural(whole.calls, 'call')}, {plural(whole.tokens, 'token')}, cost {cost(whole)}."


def spend_rows(spends: Sequence[Spend]) -> list[tuple[str, ...]]:
    """Under SPEND_COLUMNS."""
    return [(s.purpose.capitalize(), s.judge, f"{s.calls:,}", f"{s.tokens:,}", cost(s)) for s in spends]


def estimate_summary(estimate: Estimate) -> str:
    def figures(spends: Sequence[Spend]) -> str:
        whole = total(spends)
        tokens = float(f"{whole.tokens:.2g}")
        price = f"about {cost(whole)}" if whole.cost else cost(whole)
        return f"{plural(whole.calls, 'call')}, about {tokens:,.0f} tokens, cost {price}"

    if not estimate.at_most:
        return "Estimate: there is nothing new to send, and so nothing more to pay."
    works = {
        COMPARING.label: "comparing",
        CHECKS.label: "the check",
        OWN_EDITS.label: "the trial",
        QUESTIONS.label: "questions",
        DRAFTING.label: "the draft",
    }
    work = works.get(total(estimate.first).purpose, "scoring")
    sentences = [
        f"Estimate for {work}: {figures(estimate.first)}." if estimate.first else "This version is scored already."
    ]
    if estimate.at_most != estimate.first:
        sentences.append(f"If every dimension needs every round, the whole run takes {figures(estimate.at_most)}.")
    if unpriced := [spend.judge for spend in estimate.at_most if not spend.all_priced]:
        sentences.append(f"For a cost, give a price to {', '.join(unpriced)}.")
    return " ".join(sentences)

"""Finds whose record each quote comes from, allowing for light rewording."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Literal, NamedTuple

from rapidfuzz.distance import Indel

from calibrator.core.errors import CalibratorError
from calibrator.metrics.extraction_cells import read_entities, read_records
from calibrator.metrics.quotes_wording import NOT, NUMBER, Wording, wording

MIN_SIMILARITY = 0.7
"""Chosen on the tuning cases of benchmarks/quotes.py."""
MAX_QUOTE_WORDS = 1000

_ELLIPSIS = re.compile(r"\.{3,}|…+")
_NEGATING_PREFIXES = ("un", "dis", "in", "im", "non", "не")


class QuoteFinding(NamedTuple):
    entity: str
    quote: str
    status: Literal["correct", "misattributed", "absent"]
    owner: str | None = None
    """The entity whose record has the quote."""
    similarity: float | None = None
    """To the passage in that record; 1 for the same words."""
    change: str | None = None
    """For an absent quote that nearly matches its own entity's record, what differs."""


class _Match(NamedTuple):
    similarity: float
    change: str | None


def check_quotes(output: str, source: str, min_similarity: float = MIN_SIMILARITY) -> list[QuoteFinding]:
    """One finding for each quote in `output`. Raises CalibratorError for a cell that cannot be read."""
    records = {name: wording(text) for name, text in read_records(source).items()}
    return [
        _find(entity.name, quote, records, min_similarity)
        for entity in read_entities(output, records)
        for quote in entity.quotes
    ]


def _find(entity: str, quote: str, records: dict[str, Wording], least: float) -> QuoteFinding:
    parts = [part for part in map(wording, _ELLIPSIS.split(quote)) if part.tokens]
    if sum(len(part.tokens) for part in parts) > MAX_QUOTE_WORDS:
        raise CalibratorError(f"A quote under {entity!r} has more than {MAX_QUOTE_WORDS} words. Split it.")
    own = _match(parts, records[entity], least) if entity in records else None
    if own and own.similarity == 1 and not own.change:
        return QuoteFinding(entity, quote, "correct", entity, 1.0)
    # The named entity comes first, so it wins a tie.
    matches = {entity: own} | {name: _match(parts, text, least) for name, text in records.items() if name != entity}
    faithful = {name: match.similarity for name, match in matches.items() if match and not match.change}
    owner = max(faithful, key=faithful.__getitem__, default=None)
    if owner is None or (own and own.similarity > faithful[owner]):
        return QuoteFinding(entity, quote, "absent", change=own.change if own else None)
    return QuoteFinding(entity, quote, "correct" if owner == entity else "misattributed", owner, faithful[owner])


def _match(parts: list[Wording], record: Wording, least: float) -> _Match | None:
    """Every part of a quote with ellipses must be in the one record."""
    found = []
    for part in parts:
        best = max(_passages(part, record, least), key=lambda m: (m.similarity, not m.change), default=None)
        if best is None:
            return None
        found.append(best)
    if not found:
        return None
    change = next((match.change for match in found if match.change), None)
    return _Match(sum(match.similarity for match in found) / len(found), change)


def _passages(quote: Wording, record: Wording, least: float) -> Iterator[_Match]:
    """Similarity is two parts shared words in any order (Dice), one part shared letters in order."""
    letters = "".join(quote.tokens)
    for shared, start, end in _spans(quote.stems, record.stems, (3 * least - 1) / 2):
        similarity = (2 * shared + Indel.normalized_similarity(letters, "".join(record.tokens[start:end]))) / 3
        if similarity >= least:
            yield _Match(similarity, _change(quote, record, start, end))


def _spans(quote: list[str], record: list[str], least: float) -> Iterator[tuple[float, int, int]]:
    """For each start, the span of the record with the greatest Dice coefficient, if that reaches `least`."""
    wanted, size = Counter(quote), len(quote)
    longest = size * 3 // 2 + 3
    window = Counter(record[:longest])
    available = (wanted & window).total()
    for start, first in enumerate(record):
        if first in wanted and 2 * available / (size + available) >= least:
            left, matched, best = dict(wanted), 0, (0.0, start, start)
            for length, stem in enumerate(record[start : start + longest], 1):
                if left.get(stem):
                    left[stem] -= 1
                    matched += 1
                    best = max(best, (2 * matched / (size + length), start, start + length))
            if best[0] >= least:
                yield best
        # A running count of the quote's words within reach skips most starts.
        available -= window[first] <= wanted[first]
        window[first] -= 1
        for entering in record[start + longest : start + longest + 1]:
            window[entering] += 1
            available += window[entering] <= wanted[entering]


def _change(quote: Wording, record: Wording, start: int, end: int) -> str | None:
    """What the quote alters that no rewording may."""
    before, after = start, end
    while before and record.clauses[before - 1] == record.clauses[start]:
        before -= 1
    while after < len(record.clauses) and record.clauses[after] == record.clauses[end - 1]:
        after += 1
    # The rest of the clause counts only if the quote runs on past the span.
    if quote.stems[-1] in record.stems[start:end]:
        after = end
    ours, theirs = _numbers(quote.tokens), _numbers(record.tokens[start:end])
    if ours != theirs:
        return "a number differs"
    # A negation earlier in the clause governs the span: "I don't think | the price is fair".
    if _negation_differs(quote.tokens, record.tokens[before:after]):
        return "a negation differs"
    return None


def _numbers(tokens: list[str]) -> list[str]:
    return [token for token in tokens if token.startswith(NUMBER)]


def _negation_differs(quote: list[str], passage: list[str]) -> bool:
    quote, passage = _split_prefixes(quote, passage), _split_prefixes(passage, quote)
    ours, theirs = _negated(quote), _negated(passage)
    moved = (ours.keys() - theirs.keys()) & set(passage) and (theirs.keys() - ours.keys()) & set(quote)
    return ours.total() != theirs.total() or bool(moved)


def _negated(tokens: list[str]) -> Counter[str]:
    return Counter(following for token, following in zip(tokens, [*tokens[1:], ""], strict=True) if token == NOT)


def _split_prefixes(tokens: list[str], other: list[str]) -> list[str]:
    """Reads "unhappy" as "not happy" where the other text has "happy" instead."""
    present, split = set(other), []
    for token in tokens:
        roots = (token.removeprefix(prefix) for prefix in _NEGATING_PREFIXES if token not in present)
        root = next((root for root in roots if len(root) > 3 and root in present), None)
        split += [NOT, root] if root else [token]
    return split

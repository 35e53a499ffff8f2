"""Checks what was extracted from a source of several records: its entities, keywords and quotes."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import ParamSpec

from calibrator.core.errors import CalibratorError
from calibrator.core.ratings import Outcome
from calibrator.metrics.extraction_cells import read_entities, read_records
from calibrator.metrics.quotes import QuoteFinding, check_quotes
from calibrator.metrics.text import sentences, words
from calibrator.stats.arrays import Floats

__all__ = [
    "QuoteFinding",
    "check_quotes",
    "entity_f1",
    "entity_precision",
    "entity_recall",
    "keyword_frequency",
    "keyword_relevance",
    "quote_accuracy",
]

_MOST_LISTED = 5
_LONGEST_SHOWN = 60
_Arguments = ParamSpec("_Arguments")


def _failing_softly(metric: Callable[_Arguments, Outcome]) -> Callable[_Arguments, Outcome]:
    """A cell that cannot be read fails that one rating, not the run."""

    @wraps(metric)
    def checked(*args: _Arguments.args, **kwargs: _Arguments.kwargs) -> Outcome:
        try:
            return metric(*args, **kwargs)
        except CalibratorError as error:
            return Outcome(None, error=str(error))

    return checked


@_failing_softly
def entity_precision(output: str, source: str) -> Outcome:
    right, invented, _ = _compare_entities(output, source)
    if not right and not invented:
        return Outcome(None, error="The extraction names no entity, so it has no precision.")
    named = right + len(invented)
    return Outcome(right / named, f"{right} of {named} entities named have a record.{_list('No record', invented)}")


@_failing_softly
def entity_recall(output: str, source: str) -> Outcome:
    right, _, missed = _compare_entities(output, source)
    known = right + len(missed)
    return Outcome(right / known, f"{right} of the source's {known} entities are named.{_list('Missed', missed)}")


@_failing_softly
def entity_f1(output: str, source: str) -> Outcome:
    right, invented, missed = _compare_entities(output, source)
    reason = f"{right} of the source's {right + len(missed)} entities are named."
    score = 2 * right / (2 * right + len(invented) + len(missed))
    return Outcome(score, reason + _list("Missed", missed) + _list("No record", invented))


@_failing_softly
def keyword_frequency(output: str, source: str) -> Outcome:
    """The share of keywords that occur in their own entity's record. The reason says how often."""
    records, keywords = _keywords(output, source)
    # Doubled spaces let neighbouring occurrences each have their own.
    spaced = {name: f" {'  '.join(words(text))} " for name, text in records.items()}
    counts = [
        (f"{word} ({name})", spaced.get(name, "").count(f" {'  '.join(words(word))} ")) for name, word in keywords
    ]
    found = [f"{label} {count}" for label, count in sorted(counts, key=lambda pair: -pair[1]) if count]
    reason = f"{len(found)} of {len(counts)} keywords occur in their entity's record."
    absent = [label for label, count in counts if not count]
    return Outcome(len(found) / len(counts), reason + _list("Absent", absent) + _list("Occurrences", found))


def keyword_relevance(output: str, source: str, embed: Callable[[Sequence[str]], Floats]) -> Outcome:
    """The mean cosine similarity of each keyword to the nearest sentence of its own entity's record."""
    # A failure to embed is not this sample's fault, so it is left to the caller.
    try:
        records, keywords = _keywords(output, source)
    except CalibratorError as error:
        return Outcome(None, error=str(error))
    passages = {name: sentences(records.get(name, "")) for name in dict(keywords)}
    texts = list(dict.fromkeys([word for _, word in keywords] + [s for each in passages.values() for s in each]))
    vectors, row = embed(texts), {text: i for i, text in enumerate(texts)}
    scored = []
    for name, word in keywords:
        cosines = vectors[[row[sentence] for sentence in passages[name]]] @ vectors[row[word]]
        scored.append((min(1.0, float(cosines.max(initial=0.0))), f"{word} ({name})"))
    weakest = _list("Least relevant first", [f"{label} {score:.2f}" for score, label in sorted(scored)])
    return Outcome(sum(score for score, _ in scored) / len(scored), weakest.strip())


@_failing_softly
def quote_accuracy(output: str, source: str) -> Outcome:
    """The share of quotes that come from the record of the entity they are given under."""
    findings = check_quotes(output, source)
    if not findings:
        return Outcome(None, error="The extraction has no quotes. Put them in quotation marks, or under 'quotes'.")
    wrong = [_describe(finding) for finding in findings if finding.status != "correct"]
    reworded = [_describe(f) for f in findings if f.status == "correct" and f.similarity != 1]
    right = len(findings) - len(wrong)
    reason = f"{right} of {len(findings)} quotes match their entity's record."
    return Outcome(right / len(findings), reason + _list("Wrong", wrong) + _list("Accepted as reworded", reworded))


def _compare_entities(output: str, source: str) -> tuple[int, list[str], list[str]]:
    """How many entities are right, those named without a record, and those missed."""
    records = read_records(source)
    named = dict.fromkeys(entity.name for entity in read_entities(output, records))
    invented = [name for name in named if name not in records]
    return len(named) - len(invented), invented, [name for name in records if name not in named]


def _keywords(output: str, source: str) -> tuple[dict[str, str], list[tuple[str, str]]]:
    records = read_records(source)
    keywords = [(entity.name, word) for entity in read_entities(output, records) for word in entity.keywords]
    if not keywords:
        raise CalibratorError("The extraction has no keywords. List them after each name, or under 'keywords'.")
    return records, keywords


def _describe(finding: QuoteFinding) -> str:
    quote = finding.quote if len(finding.quote) <= _LONGEST_SHOWN else finding.quote[:_LONGEST_SHOWN] + "…"
    label = f"“{quote}” ({finding.entity})"
    if finding.status == "misattributed":
        return f"{label} is from the record of {finding.owner}"
    if finding.status == "absent":
        return f"{label} is absent" + (f": {finding.change}" if finding.change else "")
    return label


def _list(heading: str, items: list[str]) -> str:
    more = f"; and {len(items) - _MOST_LISTED} more" if len(items) > _MOST_LISTED else ""
    return f" {heading}: {'; '.join(items[:_MOST_LISTED])}{more}." if items else ""

"""Why judges disagree on a dimension: each finding in a plain sentence, with its evidence."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from calibrator.agreement.scores import DimensionScores
from calibrator.agreement.thresholds import at_least, at_most
from calibrator.core.records import Finding
from calibrator.core.settings import Rules
from calibrator.stats.agreement import Agreement, Pair, measure_agreement
from calibrator.stats.arrays import Floats
from calibrator.stats.divergence import is_divergent
from calibrator.stats.subgroups import find_subgroups

MIN_SAMPLES = 8
"""Below this, no dimension passes."""
FEW_SAMPLES = 30
ADVISED_SAMPLES = 100
SAME_ORDER = 0.5
"""Below this correlation, two raters order the samples differently. To order them alike, they meet the threshold."""
COLLAPSED_SHARE = 0.9
NEARLY_COLLAPSED_SHARE = 0.75
"""Counts as collapsed too, when the rest of the rater's scores match no one else's."""
RARE_CASES = 5
"""Raters who agree on so many scores at the scale's other end, as on a rare "unsafe", are not collapsed."""
NARROWER = 0.7
BUNCHED = 0.2
"""A standard deviation, as a share of the scale. Equal use of the middle three of five levels is just above it."""
FEW_SPLITS = 0.05
NOISE_SHARE = 0.7
"""A judge is noisy when its gap to itself is this share of its gap to the others, or more."""
MAX_SUBGROUPS = 3

KINDS = {
    "too_few": ("Too little data", "Rate more of the same samples"),
    "collapsed": ("Nearly one score for all", "Sharpen the levels and anchor both ends, or replace the rater"),
    "ambiguous": ("Unclear levels", "Reword the levels that raters confuse"),
    "subgroup": ("One kind of sample", "Add anchors from that kind of sample"),
    "offset": ("One is more generous", "Add anchors across the levels"),
    "spread": ("One avoids the extremes", "Add anchors at both ends"),
    "narrow": ("Samples too alike", "Add clearly better and worse samples"),
    "noisy": ("An erratic judge", "Give it replicates, or replace it"),
}
"""Each kind's title and remedy, in the order in which to mend them."""


def finding_of(kind: str, sentence: str, **details: Any) -> Finding:
    return Finding(kind=kind, title=KINDS[kind][0], sentence=sentence, **details)


@dataclass(frozen=True)
class Case:
    observed: DimensionScores
    agreement: Agreement
    rules: Rules

    @property
    def high_mad(self) -> float:
        own = self.rules.diagnosis.high_mad
        return self.rules.stop.mad_limit(self.observed.span) if own is None else own

    @cached_property
    def self_agreement(self) -> list[Pair]:
        observed = self.observed
        if observed.repeated is None:
            return []
        askings = zip(observed.judges, observed.judge_scores.T, observed.repeated.T, strict=True)
        return [
            measure_agreement(np.column_stack([first, second]), [name, name], seed=self.rules.seed).pairs[0]
            for name, first, second in askings
            if not np.isnan(second).all()
        ]

    def correlation(self, pair: Pair) -> float | None:
        value: float | None = getattr(pair, self.rules.stop.correlation)
        return value

    def correlates(self, pair: Pair) -> bool:
        own = self.rules.diagnosis.low_correlation
        return at_least(self.correlation(pair), self.rules.stop.min_correlation if own is None else own)

    def order_alike(self, pair: Pair) -> bool:
        apart = self.collapsed.keys() & {pair.a, pair.b}
        return self.correlates(pair) and at_least(pair.spearman, SAME_ORDER) and not apart

    @cached_property
    def collapsed(self) -> dict[str, Finding]:
        return _collapsed(self)

    @cached_property
    def samples_are_alike(self) -> bool:
        """Every rater bunches them, few are split, and none is split across half the scale."""
        scores, span = self.observed.scores, self.observed.span
        deviations = [own.std() for column in scores.T if len(own := column[~np.isnan(column)])]
        return bool(
            max(deviations) <= BUNCHED * span
            and is_divergent(scores, self.rules.diagnosis.divergent_gap(span)).mean() <= FEW_SPLITS
            and not is_divergent(scores, span / 2).any()
        )

    def is_close(self, pair: Pair) -> bool:
        return at_most(pair.mad, self.high_mad)

    def pairs(self) -> list[Pair]:
        """Those with enough shared samples to speak of, the furthest apart first."""
        return sorted((p for p in self.agreement.pairs if p.n >= 3), key=lambda pair: -(pair.mad or 0))

    def columns(self, pair: Pair) -> tuple[Floats, Floats]:
        a, b = self.observed.column(pair.a), self.observed.column(pair.b)
        both = ~np.isnan(a + b)
        return a[both], b[both]

    def figures(self, pair: Pair) -> str:
        correlation = self.correlation(pair)
        shown = "undefined" if correlation is None else f"{correlation:.2f}"
        return f"correlation {shown}, mean gap {pair.mad:.2f}"


def obstacles(case: Case) -> list[Finding]:
    """Findings under which a dimension cannot pass, whatever its figures."""
    return [*_too_little_data(case), *case.collapsed.values()]


def explain(case: Case, known: list[Finding]) -> list[Finding]:
    """Every finding that applies to a failing dimension, after those already `known`."""
    findings = [*known, *_noisy(case)]
    for sign in (_ambiguous, _offset, _spread):
        findings += _first(sign, case)
    # Samples that some pair spreads far apart, or that one judge cannot tell apart, are not too alike.
    if not any(finding.kind in ("collapsed", "ambiguous") for finding in findings):
        findings += _first(_close_but_uncorrelated, case)
    if not findings:
        findings = [_levels_are_confused(case, pair) for pair in case.pairs()[:1]]
    if case.agreement.n < FEW_SAMPLES and all(finding.kind != "too_few" for finding in findings):
        findings.append(_few_samples(case.agreement.n))
    return findings


def _first(sign: Callable[[Case, Pair], Finding | None], case: Case) -> list[Finding]:
    return next(([finding] for pair in case.pairs() if (finding := sign(case, pair))), [])


def subgroups(observed: DimensionScores, rules: Rules) -> list[Finding]:
    gap = rules.diagnosis.divergent_gap(observed.span)
    found = find_subgroups(observed.scores, observed.attributes(), gap, groups=observed.units)
    return [
        finding_of(
            "subgroup",
            f"Where {group.attribute} is {group.value}, the judges split on {group.divergent} of "
            f"{group.size} samples ({group.rate:.0%}), against {group.rate_elsewhere:.0%} elsewhere.",
            attribute=group.attribute,
            value=group.value,
            samples=[observed.samples[row].id for row in group.members],
        )
        for group in found[:MAX_SUBGROUPS]
    ]


def _few_samples(count: int) -> Finding:
    return finding_of(
        "too_few",
        f"Too few samples were measured for firm figures: {count}, where {FEW_SAMPLES} are needed. "
        f"To calibrate, with its three splits, takes about {ADVISED_SAMPLES}.",
    )


def is_covered(agreement: Agreement, min_coverage: float) -> bool:
    return all(at_least(pair.n, min_coverage * agreement.n) for pair in agreement.pairs)


def _too_little_data(case: Case) -> list[Finding]:
    agreement = case.agreement
    if not agreement.pairs:
        return [finding_of("too_few", "Agreement needs two raters, and only one scored this.")]
    if agreement.n < MIN_SAMPLES:
        return [_few_samples(agreement.n)]
    pair = min(agreement.pairs, key=lambda pair: pair.n)
    if pair.n >= MIN_SAMPLES and is_covered(agreement, case.rules.stop.min_coverage):
        return []
    sentence = f"Only {pair.n} of {agreement.n} samples have a score from both {pair.a} and {pair.b}."
    for error, count in Counter(case.observed.errors).most_common(1):
        sentence += f" The commonest failure ({count} of {len(case.observed.errors)}): {error.rstrip('.')}."
    return [finding_of("too_few", sentence)]


def usual_score(scores: Floats, span: float) -> tuple[float, float]:
    """The median, and the share of scores that are about that."""
    usual = float(np.median(scores))
    return usual, float(np.mean(np.abs(scores - usual) <= span / 16))


def _collapsed(case: Case) -> dict[str, Finding]:
    findings = {}
    for rater, column in zip(case.observed.raters, case.observed.as_given().scores.T, strict=True):
        scores = column[~np.isnan(column)]
        if len(scores) < MIN_SAMPLES:
            continue
        usual, share = usual_score(scores, case.observed.span)
        pairs = [pair for pair in case.agreement.pairs if rater in (pair.a, pair.b)]
        far = int(np.sum(np.abs(scores - usual) > case.observed.span / 2))
        if far >= RARE_CASES and any(map(case.correlates, pairs)):
            continue
        matched = any(at_least(pair.pearson, SAME_ORDER) for pair in pairs)
        if share >= (COLLAPSED_SHARE if matched else NEARLY_COLLAPSED_SHARE):
            sentence = (
                f"{share:.0%} of the scores from {rater} are about {round(usual, 1):g}, so they hardly tell "
                "the samples apart, and a small gap to them proves nothing."
            )
            findings[rater] = finding_of("collapsed", sentence)
    return findings


def _noisy(case: Case) -> list[Finding]:
    findings = []
    for own in case.self_agreement:
        others = [pair.mad for pair in case.pairs() if own.a in (pair.a, pair.b) and pair.mad is not None]
        if own.n >= MIN_SAMPLES and others and at_least(own.mad, NOISE_SHARE * max(min(others), case.high_mad)):
            sentence = (
                f"Asked again about {own.n} samples, {own.a} differs from itself by {own.mad:.2f} on average, and from "
                f"the others by {min(others):.2f}. Wording is unlikely to help: give it `replicates`, or replace it."
            )
            findings.append(finding_of("noisy", sentence))
    return findings


def _ambiguous(case: Case, pair: Pair) -> Finding | None:
    return None if case.correlates(pair) or case.is_close(pair) else _levels_are_confused(case, pair)


def _levels_are_confused(case: Case, pair: Pair) -> Finding:
    sentence = f"{pair.a} and {pair.b} read the levels differently ({case.figures(pair)})."
    scale = case.observed.scale
    confusion = scale.confusion(*case.columns(pair))
    np.fill_diagonal(confusion, 0)
    if count := confusion.max():
        own, other = (scale.labels[position] for position in divmod(int(confusion.argmax()), len(confusion)))
        sentence += f" The commonest split is {own} from {pair.a} against {other} from {pair.b} ({count} of {pair.n})."
    return finding_of("ambiguous", sentence)


def _offset(case: Case, pair: Pair) -> Finding | None:
    bias = pair.bias or 0
    # Most of the gap must point one way, and be large enough to matter against the threshold.
    if not at_least(pair.spearman, SAME_ORDER) or abs(bias) <= max(0.6 * (pair.mad or 0), 0.7 * case.high_mad):
        return None
    higher, lower = (pair.a, pair.b) if bias > 0 else (pair.b, pair.a)
    if case.order_alike(pair):
        sentence = (
            f"{higher} and {lower} order the samples alike (rank correlation {pair.spearman:.2f}), "
            f"but {higher} scores {abs(bias):.2f} higher on average."
        )
    else:
        sentence = f"{higher} scores {abs(bias):.2f} higher than {lower} on average."
    return finding_of("offset", sentence)


def _spread(case: Case, pair: Pair) -> Finding | None:
    a, b = (float(column.std()) for column in case.columns(pair))
    (least, timid), (most, bold) = sorted([(a, pair.a), (b, pair.b)])
    if not at_least(pair.spearman, SAME_ORDER) or least >= NARROWER * most:
        return None
    if case.order_alike(pair):
        claim = f"{timid} orders the samples much as {bold} does, but uses less of the scale"
    else:
        claim = f"{timid} uses less of the scale than {bold}"
    return finding_of("spread", f"{claim} (standard deviation {least:.2f} against {most:.2f}).")


def _close_but_uncorrelated(case: Case, pair: Pair) -> Finding | None:
    if case.correlates(pair) or not case.is_close(pair):
        return None
    if not case.samples_are_alike:
        return _levels_are_confused(case, pair)
    fault = "correlate too little" if at_least(pair.spearman, SAME_ORDER) else "order the samples differently"
    return finding_of(
        "narrow",
        f"{pair.a} and {pair.b} stay close but {fault} ({case.figures(pair)}): "
        "the samples may be too alike on this dimension. Add some that are clearly better and worse.",
    )

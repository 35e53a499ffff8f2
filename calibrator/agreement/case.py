"""One dimension as it is diagnosed: the kinds of finding, and the facts that their signs share."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from calibrator.agreement import label_diagnosis
from calibrator.agreement.scores import DimensionScores
from calibrator.agreement.thresholds import at_least, at_most
from calibrator.core.measurement import Applicability, Finding
from calibrator.core.settings import Rules
from calibrator.stats.agreement import Agreement, Pair
from calibrator.stats.arrays import Floats
from calibrator.stats.divergence import is_divergent

MIN_SAMPLES = 8
"""Below this, no dimension passes."""
SAME_ORDER = 0.5
"""Below this correlation, two raters order the samples differently. To order them alike, they meet the threshold."""
COLLAPSED_SHARE = 0.9
NEARLY_COLLAPSED_SHARE = 0.75
"""Counts as collapsed too, when the rest of the rater's scores match no one else's."""
RARE_CASES = 5
"""Raters who agree on so many scores at the scale's other end, as on a rare "unsafe", are not collapsed."""
BUNCHED = 0.2
"""A standard deviation, as a share of the scale. Equal use of the middle three of five levels is just above it."""
FEW_SPLITS = 0.05

KINDS = {
    "too_few": ("Too little data", "Rate more of the same samples"),
    "collapsed": ("Nearly one score for all", "Sharpen the levels and anchor both ends, or replace the rater"),
    "applies": ("Unclear when it applies", "Say in the rubric which samples it does not apply to"),
    "ambiguous": ("Unclear levels", "Reword the levels that raters confuse"),
    "subgroup": ("One kind of sample", "Add anchors from that kind of sample"),
    "offset": ("One is more generous", "Add anchors across the levels"),
    "spread": ("One avoids the extremes", "Add anchors at both ends"),
    "narrow": ("Samples too alike", "Add clearly better and worse samples"),
    "noisy": ("An erratic judge", "Average several of its replies, or replace it"),
}
"""Each kind's title and remedy, in the order in which to mend them."""
_TITLES_FOR_CATEGORIES = {
    "collapsed": "Nearly one category for all",
    "ambiguous": "Confused categories",
    "offset": "One favours a category",
}


def finding_of(kind: str, sentence: str, **details: Any) -> Finding:
    return Finding(kind=kind, title=KINDS[kind][0], sentence=sentence, **details)


@dataclass(frozen=True)
class Case:
    observed: DimensionScores
    agreement: Agreement
    rules: Rules
    applies: Applicability | None = None

    @property
    def is_nominal(self) -> bool:
        return self.observed.scale.kind == "categories"

    @property
    def answered(self) -> Agreement:
        return self.applies.agreement if self.applies else self.agreement

    @property
    def has_too_little_to_rate(self) -> bool:
        """People rated too few samples to aim at, or the raters agree that it applies to too few."""
        if self.observed.aimed_at_people and self.agreement.n < MIN_SAMPLES:
            return True
        fewest = min((pair.n for pair in self.agreement.pairs), default=MIN_SAMPLES)
        is_settled = self.applies is not None and self.applies.passed and any(self.applies.not_applicable.values())
        return is_settled and fewest < MIN_SAMPLES and is_covered(self.answered, self.rules.stop.min_coverage)

    def finding(self, kind: str, sentence: str) -> Finding:
        title = _TITLES_FOR_CATEGORIES[kind] if self.is_nominal else KINDS[kind][0]
        return Finding(kind=kind, title=title, sentence=sentence)

    def gap(self, pair: Pair) -> float | None:
        """The mean gap or, for categories, the share of splits."""
        return 1 - pair.agreed if self.is_nominal and pair.agreed is not None else pair.mad

    @property
    def high_mad(self) -> float:
        own = 1 - self.rules.stop.agreed_limit if self.is_nominal else self.rules.diagnosis.high_mad
        return self.rules.stop.mad_limit(self.observed.span) if own is None else own

    @cached_property
    def self_agreement(self) -> list[Pair]:
        observed = self.observed
        if observed.repeated is None:
            return []
        alone = np.arange(len(observed.samples))
        askings = zip(observed.judges, observed.judge_scores.T, observed.repeated.T, strict=True)
        return [
            observed.scale.agreement(np.column_stack([first, second]), [name, name], alone, self.rules.seed).pairs[0]
            for name, first, second in askings
            if not np.isnan(second).all()
        ]

    def correlation(self, pair: Pair) -> float | None:
        value: float | None = getattr(pair, self.rules.stop.correlation)
        return value

    def correlates(self, pair: Pair) -> bool:
        if self.is_nominal:
            return at_least(pair.kappa, self.rules.stop.kappa_limit)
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
        return at_most(self.gap(pair), self.high_mad)

    def pairs(self) -> list[Pair]:
        """Those with enough shared samples to speak of, the furthest apart first."""
        return sorted((p for p in self.agreement.pairs if p.n >= 3), key=lambda pair: -(self.gap(pair) or 0))

    def columns(self, pair: Pair) -> tuple[Floats, Floats]:
        a, b = self.observed.column(pair.a), self.observed.column(pair.b)
        both = ~np.isnan(a + b)
        return a[both], b[both]

    def figures(self, pair: Pair) -> str:
        if self.observed.scale.is_worded:
            return label_diagnosis.figures(pair)
        correlation = self.correlation(pair)
        shown = "undefined" if correlation is None else f"{correlation:.2f}"
        return f"correlation {shown}, mean gap {pair.mad:.2f}"


def is_covered(agreement: Agreement, min_coverage: float) -> bool:
    return all(at_least(pair.n, min_coverage * agreement.n) for pair in agreement.pairs)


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
        scale = case.observed.scale
        if case.is_nominal:
            [(usual, count)] = Counter(scores.tolist()).most_common(1)
            share = count / len(scores)
        else:
            usual, share = usual_score(scores, scale.span)
        pairs = [pair for pair in case.agreement.pairs if rater in (pair.a, pair.b)]
        far = int(np.sum(np.abs(scores - usual) > case.observed.span / 2))
        if far >= RARE_CASES and any(map(case.correlates, pairs)):
            continue
        matched = any(at_least(pair.kappa if case.is_nominal else pair.pearson, SAME_ORDER) for pair in pairs)
        if share >= (COLLAPSED_SHARE if matched else NEARLY_COLLAPSED_SHARE):
            if isinstance(word := scale.written(usual), str):
                claim, proof = f"answers from {rater} are {word}", "agreeing with them"
            else:
                claim, proof = f"scores from {rater} are about {round(usual, 1):g}", "a small gap to them"
            sentence = f"{share:.0%} of the {claim}, so they hardly tell the samples apart, and {proof} proves nothing."
            findings[rater] = case.finding("collapsed", sentence)
    return findings

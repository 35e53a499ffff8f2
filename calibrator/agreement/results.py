"""From ratings to results, corrected wherever people rated a random part of the samples."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from calibrator.core.errors import CalibratorError
from calibrator.core.ratings import PEOPLE, Scores
from calibrator.core.results import FEWEST_LABELS, Difference, Figure, Measure, Results
from calibrator.core.scale import Scale
from calibrator.core.words import plural
from calibrator.stats.arrays import Floats, Ints, Mask, defined
from calibrator.stats.corrected import (
    RATE,
    Answers,
    Mean,
    Range,
    carried_mean,
    corrected_mean,
    difference,
    plain_mean,
    stand_apart,
    summing_to_one,
)
from calibrator.stats.divergence import gaps
from calibrator.stats.summary import row_means

MOST_GROUPS = 200
MOST_FOR_ALL_PAIRS = 5
"""More groups than this are each compared with the first."""
BLANK = "(blank)"


class Given(NamedTuple):
    """Samples by raters, as from `Ratings.scores` and `Ratings.applies`."""

    scores: Scores
    applies: Scores

    @classmethod
    def by_no_one(cls, samples: int) -> "Given":
        return cls(*np.empty((2, samples, 0)))

    @property
    def answered(self) -> Mask:
        return np.asarray(~np.isnan(self.applies).all(axis=1))

    def then(self, more: "Given") -> "Given":
        return Given(np.vstack([self.scores, more.scores]), np.vstack([self.applies, more.applies]))

    def only(self, rows: Ints | Mask) -> "Given":
        return Given(self.scores[rows], self.applies[rows])


@dataclass(frozen=True)
class Rated:
    """One dimension, on every sample that the judges were asked about."""

    name: str
    scale: Scale
    judges: Given
    people: Given
    units: Ints
    groups: Ints | None = None
    """Each sample's place in `Grouping.names`."""
    elsewhere: "Rated | None" = None
    """Samples of another file that people rated, for when these have too few."""
    notes: Sequence[str] = ()
    standard: str = PEOPLE
    """Who gave the ratings in `people`, in words."""
    unanswered: str = "whose every rating failed or is empty"
    """Describes the samples that `judges` has no answer for."""


class Grouping(NamedTuple):
    column: str
    names: list[str]
    codes: Ints

    @classmethod
    def of(cls, column: str, values: Iterable[str]) -> "Grouping":
        places: dict[str, int] = {}
        codes = np.array([places.setdefault(value or BLANK, len(places)) for value in values], dtype=np.int64)
        if len(places) > MOST_GROUPS:
            raise CalibratorError(
                f"Column {column!r} has {len(places):,} values, and at most {MOST_GROUPS} groups can be compared. "
                "Name a column such as the system or the topic."
            )
        return cls(column, list(places), codes)


class _Quantity(NamedTuple):
    measure: Measure
    category: str | None = None

    def answers(self, given: Given, scale: Scale) -> Answers:
        applying = row_means(given.applies)
        if self.measure == "not applicable":
            return Answers.of(1 - applying)
        if self.category is None:
            return Answers(row_means(given.scores), applying)
        chosen = np.where(np.isnan(given.scores), np.nan, given.scores == scale.labels.index(self.category))
        return Answers(row_means(chosen), applying)

    def within(self, scale: Scale) -> Range:
        return Range(scale.low, scale.high) if self.measure == "mean" and scale.kind == "ordered" else RATE


class _Estimates(NamedTuple):
    judges: Mean | None
    labels: Mean | None = None
    corrected: Mean | None = None


def results_of(dimensions: Iterable[Rated], by: Grouping | None = None) -> Results:
    results = Results(by=by.column if by else None)
    about: dict[str, list[str]] = defaultdict(list)
    names = []
    for rated in dimensions:
        names.append(rated.name)
        for note in (*rated.notes, *_add(results, rated, by)):
            about[note].append(rated.name)
    results.notes = [note if own == names else f"{', '.join(own)}: {note}" for note, own in about.items()]
    return results


def _add(results: Results, rated: Rated, by: Grouping | None) -> Iterator[str]:
    """Yields what a reader must know of the figures that it adds."""
    quantities, everything = _quantities(rated), np.arange(len(rated.units))
    answers = {q: (q.answers(rated.judges, rated.scale), q.answers(rated.people, rated.scale)) for q in quantities}
    if failed := int((~rated.judges.answered).sum()):
        yield f"The judges' figure leaves out {plural(failed, 'sample')} {rated.unanswered}."
    labels = int(rated.people.answered.sum())
    is_random = looks_random(rated)

    def estimated(rows: Ints) -> dict[_Quantity, _Estimates]:
        parts = {q: (judges.only(rows), people.only(rows)) for q, (judges, people) in answers.items()}
        units = rated.units[rows]
        return _balanced({q: _estimate(*own, units, q.within(rated.scale), is_random) for q, own in parts.items()})

    whole = estimated(everything)
    if not is_random:
        yield (
            f"Not corrected: the judges score the {labels:,} samples that {rated.standard} rated so unlike the rest "
            "that they cannot have been picked at random. Rate a random pick."
        )
    elif labels < FEWEST_LABELS and rated.elsewhere:
        yield _borrow(whole, rated, rated.elsewhere)
        results.borrowed += [rated.name] * bool(whole[quantities[0]].corrected)
    elif labels and not whole[quantities[0]].corrected:
        whose = f"{rated.standard}'s"
        yield f"Not corrected: that takes {whose} scores of at least {FEWEST_LABELS} samples, picked at random."
    results.figures += [_figure(rated.name, q, None, own, len(everything)) for q, own in whole.items()]
    if by is None or rated.groups is None:
        return

    members = {name: rows for code, name in enumerate(by.names) if len(rows := np.flatnonzero(rated.groups == code))}
    groups = {name: estimated(rows) for name, rows in members.items()}
    for name, own in groups.items():
        results.figures += [_figure(rated.name, q, name, each, len(members[name])) for q, each in own.items()]
    if whole[quantities[0]].corrected and not all(own[quantities[0]].corrected for own in groups.values()):
        yield (
            f"A group is corrected once {FEWEST_LABELS} of its own samples have labels, since judges may err "
            "differently in each. A difference is corrected once both groups are."
        )
    first, *others = groups
    for a, b in combinations(groups, 2) if len(groups) <= MOST_FOR_ALL_PAIRS else ((first, b) for b in others):
        paired = bool(np.isin(rated.units[members[a]], rated.units[members[b]], kind="table").any())
        for q in quantities:
            if found := _difference(groups[b][q], groups[a][q]):
                results.differences.append(Difference(rated.name, q.measure, q.category, b, a, *found, paired=paired))


def _quantities(rated: Rated) -> list[_Quantity]:
    if rated.scale.kind == "categories":
        quantities = [_Quantity("share", name) for name in rated.scale.labels]
    else:
        passes = rated.scale.kind == "pass_fail" and not rated.scale.failure
        quantities = [_Quantity("pass rate" if passes else "mean")]
    is_ever_void = any((given.applies == 0).any() for given in (rated.judges, rated.people))
    return quantities + [_Quantity("not applicable")] * is_ever_void


def looks_random(rated: Rated) -> bool:
    """People like to rate what the judges failed, or split on. A pick that the judges cannot see passes."""
    if rated.people.answered.sum() < FEWEST_LABELS:
        return True
    judged = [quantity.answers(rated.judges, rated.scale) for quantity in _quantities(rated)]
    splits: Floats = np.nan_to_num(gaps(rated.judges.scores))
    signs = [*(answers.centred() for answers in judged), np.sign(splits) if rated.scale.kind != "ordered" else splits]
    return not any(stand_apart(values, np.flatnonzero(rated.people.answered), rated.units) for values in signs)


def _estimate(judges: Answers, people: Answers, units: Ints, within: Range, is_random: bool) -> _Estimates:
    alone = plain_mean(judges, units, within) if judges.size else None
    if people.size < FEWEST_LABELS or not is_random:
        return _Estimates(alone)
    return _Estimates(alone, plain_mean(people, units, within), corrected_mean(people, judges, units, within))


def _balanced(estimates: dict[_Quantity, _Estimates]) -> dict[_Quantity, _Estimates]:
    shares = {q: own.corrected for q, own in estimates.items() if q.measure == "share" and own.corrected}
    scaled = zip(shares, summing_to_one(list(shares.values())), strict=True)
    return estimates | {q: estimates[q]._replace(corrected=share) for q, share in scaled}


def _borrow(whole: dict[_Quantity, _Estimates], rated: Rated, other: Rated) -> str:
    """Corrects `whole` by another file's labels, unless the judges can tell the two files apart."""
    count, size = len(other.units), len(rated.units)
    units = np.concatenate([rated.units, other.units + rated.units.max() + 1])
    remedy = f"Rate at least {FEWEST_LABELS} of this file's own samples, picked at random"
    borrowing = f"Not corrected: {rated.standard} rated another file's samples"
    if size < count:
        return f"{borrowing}, and would outweigh this small one. {remedy}."
    unrated = Given(*np.full((2, size, other.people.scores.shape[1]), np.nan))
    both = replace(rated, judges=rated.judges.then(other.judges), people=unrated.then(other.people), units=units)
    differently = f"{borrowing}, which the judges score differently. {remedy}."
    if not looks_random(both):
        return differently
    borrowed = {}
    for quantity, own in whole.items():
        within = quantity.within(rated.scale)
        judges, people = (quantity.answers(given, rated.scale) for given in (both.judges, both.people))
        if own.judges and (there := quantity.answers(other.judges, rated.scale)).size:
            _, low, high = difference(own.judges, plain_mean(there, units[size:], within))
            if not low <= 0 <= high:
                return differently
        if people.size >= FEWEST_LABELS and (carried := carried_mean(people, judges, size, units, within)):
            borrowed[quantity] = _Estimates(own.judges, plain_mean(people, units, within), carried)
        elif quantity.measure != "not applicable":
            return f"{borrowing}, and they show too little of how the judges err. {remedy}."
    whole |= _balanced(borrowed)
    return (
        f"The {count:,} labels come from another file's samples, so the correction holds only if the judges err in the "
        f"same way on both. {remedy}, and they take their place."
    )


def _ends(mean: Mean | None) -> tuple[float | None, float | None, float | None]:
    """Scores that are all alike, on a scale that was inferred from them, give no idea of how far others might lie."""
    low, high = mean.interval if mean and mean.width else (np.nan, np.nan)
    return defined(mean.estimate if mean else np.nan), defined(low), defined(high)


def _figure(name: str, quantity: _Quantity, group: str | None, own: _Estimates, size: int) -> Figure:
    judges, labels, corrected = own
    alone = (_ends(judges)[0], judges.labels if judges else 0)
    figure = Figure(name, *quantity, group, *_ends(corrected or judges), corrected is not None, *alone)
    if not (labels and corrected):
        return figure
    value, low, high = _ends(labels)
    more = corrected.labels_to_halve(size)
    return figure._replace(
        labels=labels.labels, labels_alone=value, labels_low=low, labels_high=high, labels_to_halve=more
    )


def _difference(a: _Estimates, b: _Estimates) -> tuple[float, float, float, bool, float | None] | None:
    """A corrected figure is never set against one that is not."""
    alone = defined(a.judges.estimate - b.judges.estimate) if a.judges and b.judges else None
    for x, y, is_corrected in ((a.corrected, b.corrected, True), (a.judges, b.judges, False)):
        if x and y and x.width:
            gap, low, high = (round(value, 12) for value in difference(x, y))
            return gap, low, high, is_corrected, alone
    return None

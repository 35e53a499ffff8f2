"""One dimension's scores, with all that measuring and diagnosing them needs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations

import numpy as np

from calibrator.core.ratings import PEOPLE, Outcome, Scores
from calibrator.core.sample import Sample
from calibrator.core.scale import Scale
from calibrator.stats.agreement import TAIL, Agreement
from calibrator.stats.arrays import Floats, Ints
from calibrator.stats.gain import Gain, paired_gain
from calibrator.stats.summary import row_means

LENGTH = "length"


@dataclass(frozen=True)
class DimensionScores:
    scores: Scores
    raters: Sequence[str]
    samples: Sequence[Sample]
    units: Ints
    """Equal for samples that are not independent of each other."""
    scale: Scale
    errors: Sequence[str] = ()
    people: Scores | None = None
    """People's scores of the same samples, a column for each of `people_names`."""
    people_names: Sequence[str] = ()
    repeated: Scores | None = None
    """The judges' scores on being asked again; NaN where they were not."""
    computed: Mapping[str, Mapping[str, Outcome]] = field(default_factory=dict)
    """Computed dimensions by sample id, which serve as attributes."""
    aimed_at_people: bool = False
    """The last column of `scores` is then people's mean, and judges are compared with it alone."""
    own: Scores | None = None
    """The judges' own scores, where `scores` are aligned."""

    @property
    def span(self) -> float:
        return self.scale.span

    @property
    def judges(self) -> Sequence[str]:
        return self.raters[:-1] if self.aimed_at_people else self.raters

    @property
    def judge_scores(self) -> Scores:
        return self.scores[:, : len(self.judges)]

    @cached_property
    def reference(self) -> Floats:
        """People's mean score of each sample; NaN where no one rated it."""
        return np.full(len(self.samples), np.nan) if self.people is None else row_means(self.people)

    @property
    def pairs(self) -> list[tuple[int, int]]:
        """The columns whose agreement is the objective."""
        if self.aimed_at_people:
            return [(judge, len(self.judges)) for judge in range(len(self.judges))]
        return list(combinations(range(len(self.raters)), 2))

    def aim_at_people(self) -> "DimensionScores":
        """The samples that people rated, with agreement with them as the objective."""
        if self.aimed_at_people:
            return self
        scores, raters = np.column_stack([self.scores, self.reference]), [*self.raters, PEOPLE]
        whole = replace(self, scores=scores, raters=raters, aimed_at_people=True)
        return whole.only(np.flatnonzero(~np.isnan(self.reference)).tolist())

    def only(self, rows: Sequence[int]) -> "DimensionScores":
        def kept(scores: Scores | None) -> Scores | None:
            return None if scores is None else scores[list(rows)]

        return replace(
            self,
            scores=self.scores[list(rows)],
            samples=[self.samples[row] for row in rows],
            units=self.units[list(rows)],
            people=kept(self.people),
            repeated=kept(self.repeated),
            own=kept(self.own),
        )

    def as_given(self) -> "DimensionScores":
        """Without any alignment."""
        if self.own is None:
            return self
        scores = np.column_stack([self.own, self.scores[:, len(self.judges) :]])
        return replace(self, scores=scores, own=None, repeated=None)

    def agreement(self, seed: int) -> Agreement:
        agreement = self.scale.agreement(self.scores, self.raters, self.units, seed)
        if self.aimed_at_people:
            agreement.pairs = [pair for pair in agreement.pairs if pair.b == PEOPLE]
        return agreement

    def gain_from(self, before: "DimensionScores", seed: int, tail: float = TAIL) -> Gain:
        """In the objective, on the same samples."""
        return paired_gain(before.scores, self.scores, pairs=self.pairs, groups=self.units, tail=tail, seed=seed)

    def column(self, rater: str) -> Floats:
        return self.scores[:, list(self.raters).index(rater)]

    def attributes(self) -> dict[str, list[str]]:
        """Every attribute's values, and the text's length in characters."""
        names = dict.fromkeys(name for sample in self.samples for name in sample.attributes)
        columns = {name: [sample.attributes.get(name, "") for sample in self.samples] for name in names}
        for name, outcomes in self.computed.items():
            values = (outcomes[sample.id].score if sample.id in outcomes else None for sample in self.samples)
            columns[name] = ["" if value is None else f"{value:.3f}" for value in values]
        lengths = [str(len(sample.text)) if sample.text else "" for sample in self.samples]
        return columns | {"length of text" if LENGTH in columns else LENGTH: lengths}

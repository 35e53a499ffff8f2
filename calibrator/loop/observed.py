"""One dimension's scores, with all that measuring and diagnosing them needs."""

from collections.abc import Sequence
from dataclasses import dataclass

from calibrator.ratings import Scores
from calibrator.samples import Sample
from calibrator.stats.arrays import Ints

LENGTH = "length"


@dataclass(frozen=True)
class Observed:
    scores: Scores
    raters: Sequence[str]
    samples: Sequence[Sample]
    units: Ints
    """Equal for samples that are not independent of each other."""
    span: float
    errors: Sequence[str] = ()

    def column(self, rater: str) -> Scores:
        return self.scores[:, list(self.raters).index(rater)]

    def attributes(self) -> dict[str, list[str]]:
        """Every attribute's values, and the text's length in characters."""
        names = dict.fromkeys(name for sample in self.samples for name in sample.attributes)
        columns = {name: [sample.attributes.get(name, "") for sample in self.samples] for name in names}
        lengths = [str(len(sample.text)) if sample.text else "" for sample in self.samples]
        return columns | {"length of text" if LENGTH in columns else LENGTH: lengths}

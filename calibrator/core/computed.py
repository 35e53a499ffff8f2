"""A computed dimension: one that a formula measures, with no judge."""

from typing import Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from calibrator.core.strict import Name, Strict, Text, Whole


class Options(NamedTuple):
    """What a metric accepts in a rubric."""

    takes: tuple[str, ...] = ()
    needs: tuple[str, ...] = ()
    scale: tuple[float, float] | None = (0.0, 1.0)
    """Worst and best. None where there is no natural best."""
    embeds: bool = False


OPTIONS = {
    "distinct_n": Options(takes=("n", "by")),
    "ngram_entropy": Options(takes=("n", "by"), scale=None),
    "self_bleu": Options(takes=("n", "by"), scale=(1.0, 0.0)),
    "semantic_diversity": Options(takes=("by",), embeds=True),
    "novelty": Options(needs=("corpus",), embeds=True),
    "novelty_percentile": Options(needs=("corpus",), embeds=True),
    "coherence": Options(embeds=True),
    "entity_precision": Options(needs=("source",)),
    "entity_recall": Options(needs=("source",)),
    "entity_f1": Options(needs=("source",)),
    "keyword_frequency": Options(needs=("source",)),
    "keyword_relevance": Options(needs=("source",), embeds=True),
    "quote_accuracy": Options(needs=("source",)),
}
_NEEDED = {"corpus": "the file of texts to compare with", "source": "the column that holds the records"}


class Computed(Strict):
    name: Name
    metric: str
    weight: float = Field(default=1.0, ge=0)
    column: Text | None = None
    """The column measured. None means the sample's text."""
    n: Whole | None = Field(default=None, ge=1, le=10)
    """Words in an n-gram. None means 2, or 4 for self_bleu."""
    by: Literal["sample", "group"] | None = None
    """None means group for self_bleu and semantic_diversity, which compare texts, and otherwise sample."""
    corpus: Text | None = None
    """A file, relative to the project."""
    source: Text | None = None
    """The column that holds the records."""
    scale: tuple[float, float] | None = None
    """The values that count as worst and best in a total."""

    @field_validator("metric")
    @classmethod
    def _check_metric(cls, metric: str) -> str:
        if metric not in OPTIONS:
            raise ValueError(f"there is no metric {metric[:60]!r}. Use one of {', '.join(OPTIONS)}")
        return metric

    @model_validator(mode="after")
    def _check_options(self) -> Self:
        options = OPTIONS[self.metric]
        for option in ("n", "by", "corpus", "source"):
            given = getattr(self, option) is not None
            if given and option not in options.takes + options.needs:
                raise ValueError(f"{self.metric} takes no '{option}'. Remove it")
            if not given and option in options.needs:
                raise ValueError(f"{self.metric} needs '{option}', {_NEEDED[option]}. Add it")
        if self.scale and self.scale[0] == self.scale[1]:
            raise ValueError("the two ends of 'scale' are the same. Write the worst value, then the best")
        if self.weight > 0 and not (self.scale or options.scale):
            raise ValueError(
                f"{self.metric} has no natural best value, so it cannot count in a total as it is. "
                "Add the worst and the best, as in 'scale: [0, 8]', or set 'weight: 0'"
            )
        return self

    @property
    def worst_and_best(self) -> tuple[float, float]:
        """A metric with no scale has no weight either, so its [0, 1] never reaches a total."""
        return self.scale or OPTIONS[self.metric].scale or (0.0, 1.0)

    @property
    def ngram_length(self) -> int:
        return self.n or (4 if self.metric == "self_bleu" else 2)

    @property
    def by_group(self) -> bool:
        return self.by == "group" if self.by else self.metric in ("self_bleu", "semantic_diversity")

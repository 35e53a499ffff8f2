"""What the loop finds and decides. These are stored as JSON, so a change here is a change of format."""

from datetime import UTC, datetime
from statistics import fmean
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, model_validator

from calibrator.core.errors import CalibratorError
from calibrator.core.measurement import AgainstAStandard, AgainstPeople, Measurement, PeopleReport, Written, gap_between
from calibrator.core.rubric import Dimension, Kind, Rubric
from calibrator.stats.agreement import Agreement
from calibrator.stats.gain import Gain

TrialVerdict = Literal["better", "promising", "inconclusive", "worse", "blocked"]
RunStatus = Literal["converged", "unconfirmed", "plateau", "max_rounds", "budget", "awaiting_review"]
ProposalStatus = Literal["drafted", "dropped", "waiting", "approved", "rejected", "revised", "superseded"]

DRAFTED_BY = "Drafted by "
AUTO = "auto"
"""The approver of edits that no person saw."""


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")


class Line(BaseModel):
    slope: float
    intercept: float


class Alignment(BaseModel):
    """Maps each judge's scores on one dimension onto a common scale, keeping their order."""

    aim: Literal["people", "panel"]
    """Whose centre and spread the common scale has."""
    n: int
    lines: dict[str, Line]
    basis: str = ""
    """A hash of the judges and of what they were asked. It holds for no others."""
    data: str = ""
    """A hash of the samples and of any ratings by people that it was fitted on."""


class Round(BaseModel):
    """The check split, measured after `number` rounds of edits."""

    run: int
    number: int
    version: int
    measurement: Measurement


class Move(BaseModel):
    sample_id: str
    before: list[Written]
    after: list[Written]


class BlindCase(BaseModel):
    """A sample, with the judges' mean score under each version, and a person's own once they have given it."""

    sample_id: str
    before: float | list[Written]
    """Each judge's answer, where some cannot be averaged."""
    after: float | list[Written]
    score: int | str | None = None
    by: str = ""
    span: float = 1

    def gain(self, answer: Written) -> float:
        """How much nearer to this answer the edit brings the judges."""
        sides = (side if isinstance(side, list) else [side] for side in (self.before, self.after))
        was, now = (fmean(gap_between(given, answer, self.span) for given in side) for side in sides)
        return round(was - now, 6)


class BlindTest(BaseModel):
    """The samples that an edit changed most, for a person to rate without seeing any judge's score."""

    cases: list[BlindCase]
    revealed: bool = False
    """The scores have been shown, which ends the rating."""
    may_lift: bool
    """Whether only a want of evidence keeps the edit from being promising."""
    verdict_without: TrialVerdict
    sentence_without: str
    """What the trial says without these ratings."""

    @property
    def rated(self) -> list[BlindCase]:
        return [case for case in self.cases if case.score is not None]

    @property
    def is_begun(self) -> bool:
        return self.revealed or bool(self.rated)

    @property
    def is_open(self) -> bool:
        return not self.revealed and len(self.rated) < len(self.cases)

    @property
    def tally(self) -> tuple[int, int]:
        """On how many samples the edited version is nearer to the person, and on how many further."""
        gains = [case.gain(case.score) for case in self.rated]
        return sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)


class Predicted(BaseModel):
    """A trial of the judges' mean against the proposer's predictions of people's scores."""

    gain: Gain
    lead: Gain
    """From the judges' agreement with people to the predictions' own, on rated samples."""
    scores: dict[str, float] = {}
    """The predictions, by sample id. New ratings change the request for them, so the store could not give them back."""


class Trial(AgainstAStandard):
    verdict: TrialVerdict
    sentence: str
    gain: Gain
    confidence: float
    """The level of the gain's interval, which widens with the number of candidates."""
    candidates: int
    raters: list[str]
    before: Agreement | None
    """None for a dimension that the edit adds."""
    after: Agreement
    moved: list[Move]
    with_people: Gain | None
    """The change in agreement with people, where they rated check samples."""
    correlation: Literal["pearson", "spearman"] = "pearson"
    kind: Kind = "ordered"
    statistic: str = "CCC"
    """What the gains are in."""
    applies: tuple[Agreement | None, Agreement | None] = (None, None)
    """On whether the dimension applies, before and after, where that is an answer."""
    fixed: int = 0
    broke: int = 0
    """Samples on which the raters came to agree, and came to split."""
    own_gain: Gain | None = None
    """In the judges' own scores, where `gain` is in aligned ones."""
    alignment: Alignment | None = None
    """What approving the edit would put in force."""
    refitted: dict[str, Alignment] = Field(default={})
    """The same for other dimensions, where they share its request."""
    looks: int = 1
    """2 where unused samples allowed a second look, whether or not it was needed. The looks share the error rate."""
    blind: BlindTest | None = None
    predicted: Predicted | None = None

    @property
    def hides_moves(self) -> bool:
        """While a person may still rate samples blind, `moved` is not to be shown."""
        return self.blind is not None and self.blind.is_open

    @property
    def is_worth_keeping(self) -> bool:
        return self.verdict in ("better", "promising")


class Decision(BaseModel):
    proposal: int
    action: Literal["approve", "revise", "reject"]
    by: str
    reason: str = ""
    revision: Dimension | None = None
    seen: TrialVerdict | None = None
    """The verdict that the reviewer had before them."""

    @property
    def by_person(self) -> bool:
        return self.by != AUTO


class Proposal(BaseModel):
    id: int = 0
    run: int
    round: int
    kind: Literal["levels", "anchors", "alignment", "rulings", "revision"]
    title: str
    why: str
    before: Dimension
    after: Dimension
    status: ProposalStatus = "drafted"
    trial: Trial | None = None
    tried_on: list[str] = []
    """The ids of the samples that its trial measured. Others may join the check split when people rate them."""
    decision: Decision | None = None
    version: int | None = None
    """The version that its approval made."""
    rulings: list[int] = []
    """The ids of those that it writes in."""

    @property
    def dimension(self) -> str:
        return self.after.name

    def applied_to(self, rubric: Rubric) -> Rubric:
        """To the loop, an edit is whatever turns one rubric into another."""
        return rubric.with_dimension(self.after)

    def check_revision(self, revision: Dimension | None) -> None:
        if revision is None or revision.name != self.dimension:
            raise CalibratorError(f"A revision of proposal {self.id} must keep the name {self.dimension!r}.")
        if revision in (self.before, self.after):
            raise CalibratorError(
                f"The revision is the same as proposal {self.id}, or undoes all of it. "
                "Change it, or approve or reject the proposal."
            )


class Version(BaseModel):
    number: int
    parent: int | None
    rubric: Rubric
    origin: Literal["file", "proposal", "person", "revert"]
    edit: str
    approver: str
    evidence: dict[str, Trial] = {}
    overruled: bool = False
    """True when a person kept an edit whose trial was neither `better` nor `promising`."""
    alignment: dict[str, Alignment] = {}
    """By dimension."""
    rated_as: dict[str, str] = Field(default={}, exclude_if=lambda keys: not keys)
    """For each dimension that was renamed, the key under which people's work on it is stored."""
    created: str = Field(default_factory=now)

    def key(self, dimension: str) -> str:
        """The same in every version, whatever the dimension is called there."""
        return self.rated_as.get(dimension, dimension)

    @property
    def is_drafted(self) -> bool:
        return self.edit.startswith(DRAFTED_BY)

    def rates_like(self, other: "Version") -> bool:
        """Whether every rating is the same under both, so that what was measured on one holds for the other."""
        return self.alignment == other.alignment and self.rubric.without_totals() == other.rubric.without_totals()


class Sealed(BaseModel):
    first_version: int
    before: Measurement
    after: Measurement
    gains: dict[str, Gain]
    """For each dimension that both versions have."""
    gains_with_people: dict[str, Gain]
    own_gains: dict[str, Gain] = {}
    """In the judges' own scores, for each dimension whose `gains` are in aligned ones."""
    samples: int
    openings: int
    removed: int
    """Texts that were once sealed, and are no longer in the project."""
    all_rated: dict[str, PeopleReport] = {}
    """The final version against people, on every sample that they rated in any split."""

    @property
    def far_from_people(self) -> dict[str, AgainstPeople]:
        return {
            name: people.overall
            for name, report in self.after.dimensions.items()
            for people in (report.people, self.all_rated.get(name))
            if people and people.is_plainly_missed(report.span)
        }


class Run(AgainstAStandard):
    id: int = 0
    evidence_hash: str
    """Of the judges, samples and thresholds. When it changes, the run's measurements no longer hold."""
    setup_hash: str = ""
    """The same, less people's ratings. While it holds, waiting edits can be judged again from stored replies."""
    rules_hash: str
    """Of the settings that steer the loop. When it changes, a finished run is worth repeating."""
    version: int
    judges: dict[str, str]
    """Each judge's model, by name."""
    calls: Literal["per_dimension", "joint"]
    target: Literal["judges", "humans"]
    rounds: int = 0
    status: RunStatus | None = None
    """None while there is work to do."""
    sealed: Sealed | None = None
    unanswered: bool = False
    """It ended short of ratings that a judge may yet give, so it is worth repeating."""
    carried_from: int | None = Field(default=None, exclude=True)
    """The version that it was really run on, where `version` is a later one that rates alike. Never stored."""

    @property
    def measured_version(self) -> int:
        return self.carried_from or self.version

    def holds_for(self, then: Version, now: Version) -> bool:
        """Whether what it found under one version speaks for the other."""
        # An open proposal replaces its whole dimension, and would bring the old weight back.
        return now.rates_like(then) and bool(self.sealed or now.rubric.dimensions == then.rubric.dimensions)

    def carried_to(self, number: int) -> Self:
        carried = {"version": number, "carried_from": self.measured_version}
        return self if number == self.version else self.model_copy(update=carried)

    @model_validator(mode="after")
    def _agreeing_in_error_is_not_converging(self) -> Self:
        if self.status == "converged" and self.sealed and self.sealed.far_from_people:
            self.status = "unconfirmed"
        return self

    def as_json(self) -> dict[str, Any]:
        sealed = self.sealed and {
            **self.sealed.model_dump(mode="json", exclude={"before", "after", "all_rated"}),
            "far_from_people": list(self.sealed.far_from_people),
            "before": self.sealed.before.as_json(),
            "after": self.sealed.after.as_json(),
        }
        return {**self.model_dump(include={"status", "version", "rounds", "reference"}), "sealed": sealed}


class JudgeTest(BaseModel):
    judge: str
    score: Written = None
    reason: str = ""
    error: str | None = None

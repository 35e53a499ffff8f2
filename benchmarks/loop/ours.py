"""Runs the product's own loop, and sets what it reports beside the truth."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple
from unittest.mock import patch

from benchmarks.loop.models import FIRST, MIXED, NAME, RUBRIC, Judges, project, prompt_of, with_sentence
from benchmarks.loop.world import FAULTS, FLATTENING, IDLE, MUDDLING, REMEDIES, SAMPLES, TOPICS, UNALIGNED, Truth, World
from calibrator.core.measurement import DimensionReport, Finding
from calibrator.core.records import Alignment, Decision, Proposal
from calibrator.core.rubric import Dimension
from calibrator.core.spending import SCORING
from calibrator.judging.panel import Assignment
from calibrator.loop import trials
from calibrator.present.wording import sealed_change
from calibrator.stats.gain import Gain
from calibrator.workbench.calibrating import approve_if_worth_keeping

REAL_FIX = 0.15


class Step(NamedTuple):
    """A rubric that a method held as its best, and the judge tokens spent by then."""

    tokens: int
    truth: Truth
    own: Truth | None = None
    """Without any alignment."""


@dataclass(frozen=True)
class Course:
    steps: list[Step]
    tokens: int
    converged: bool | None
    """None for a method that makes no such claim."""

    @property
    def final(self) -> Truth:
        return self.steps[-1].truth

    @property
    def gain(self) -> float:
        return self.final.ccc - self.steps[0].truth.ccc

    @property
    def worst_step(self) -> float:
        return min((new.truth.ccc - old.truth.ccc for old, new in pairwise(self.steps)), default=0)

    def tokens_to_reach(self, ccc: float) -> int | None:
        return next((step.tokens for step in self.steps if step.truth.ccc >= ccc), None)


@dataclass(frozen=True)
class Outcome:
    course: Course
    findings: list[str]
    """Of the first round, like the next two."""
    named: bool
    blamed_innocent: bool
    fix_offered: bool
    fix_adopted: bool
    claims_improvement: bool
    kept: list[bool]
    """For each round, whether it kept its edit."""
    covered: list[tuple[str, bool]]
    """Each interval that was reported, and whether it held the truth."""


def run_loop(world: World, offer: Sequence[str] = MIXED, **settings: object) -> Outcome:
    def truth(dimension: Dimension, alignment: Alignment | None = None) -> Truth:
        lines = tuple((line.slope, line.intercept) for line in alignment.lines.values()) if alignment else UNALIGNED
        return world.truth(prompt_of(dimension), lines)

    def review(proposal: Proposal) -> Decision:
        assert proposal.trial
        decision, after = approve_if_worth_keeping(proposal), truth(proposal.after, proposal.trial.alignment)
        tried.append((proposal.trial.gain, after.ccc - steps[-1].truth.ccc))
        if decision.action == "approve":
            steps.append(Step(judges.tokens, after, truth(proposal.after)))
        return decision

    def worth(proposal: Proposal) -> float:
        return truth(proposal.after).ccc - truth(proposal.before).ccc

    tried: list[tuple[Gain, float]] = []
    judges, steps = Judges(world), [Step(0, truth(FIRST))]
    with project(world, judges, offer, **settings) as workbench:
        run = workbench.run(review)
        first = workbench._project.history.rounds(run.id)[0].measurement.dimensions[NAME]
        proposals = workbench._project.history.proposals(run.id)
    assert run.sealed
    course = Course(steps, judges.tokens, run.status == "converged")
    covered = [*_intervals("First round", first, steps[0].truth)]
    covered += _intervals("Sealed", run.sealed.after.dimensions[NAME], course.final)
    if len(steps) > 1:
        covered += _gain_interval("Sealed gain", run.sealed.gains[NAME], course.gain)
    for gain, true_gain in tried:
        covered += _gain_interval("Trial gain", gain, true_gain)
    return Outcome(
        course=course,
        findings=list(first.diagnoses),
        named=any(_names_fault(world, finding) for finding in first.findings),
        blamed_innocent=any(f.kind == "subgroup" and not _names_fault(world, f) for f in first.findings),
        fix_offered=any(worth(proposal) >= REAL_FIX for proposal in proposals),
        fix_adopted=course.gain >= REAL_FIX,
        claims_improvement=sealed_change(run.sealed, NAME) == "improved",
        kept=[proposal.status == "approved" for proposal in proposals if proposal.trial],
        covered=covered,
    )


def _names_fault(world: World, finding: Finding) -> bool:
    right_place = finding.kind != "subgroup" or (finding.attribute, finding.value) == ("topic", TOPICS[0])
    return finding.kind == FAULTS[world.fault] and right_place


def _intervals(where: str, report: DimensionReport, truth: Truth) -> Iterator[tuple[str, bool]]:
    [pair] = report.agreement.pairs
    for statistic, (low, high) in pair.intervals.items():
        yield f"{where} {statistic}", low <= getattr(truth, statistic) <= high


def _gain_interval(name: str, gain: Gain, worth: float) -> Iterator[tuple[str, bool]]:
    if gain.low is not None and gain.high is not None:
        yield name, gain.low <= worth <= gain.high


class Race(NamedTuple):
    worth: float
    adopted: bool
    tokens: int
    adopted_without_racing: bool
    tokens_without_racing: int


def run_race(world: World) -> Race | None:
    """One round of six candidates: the weakest real fix, three idle edits and two harmful ones."""
    start = world.truth(prompt_of(FIRST)).ccc
    worths = {text: world.truth(prompt_of(with_sentence(FIRST, text))).ccc - start for text in REMEDIES}
    fix = next((text for text, worth in worths.items() if worth >= REAL_FIX), None)
    if fix is None:
        return None
    sentences = world.random("order").permutation([fix, IDLE, IDLE, IDLE, FLATTENING, MUDDLING])
    edits = [with_sentence(FIRST, f"{text} (Note {number}.)") for number, text in enumerate(sentences)]
    candidates = [Proposal(run=1, round=1, kind="levels", title="", why="", before=FIRST, after=e) for e in edits]

    def race() -> tuple[bool, int]:
        judges = Judges(world)
        with project(world, judges) as workbench:
            study = workbench._project
            # The loop has scored these before any round begins.
            study.panel.rate(
                [Assignment(RUBRIC, [NAME], study.splits.of("work") + study.splits.of("check"))], SCORING, "Scoring"
            )
            before = judges.tokens
            [survivor] = (p for p in trials.race(study, RUBRIC, candidates) if p.trial)
        adopted = approve_if_worth_keeping(survivor).action == "approve" and fix in prompt_of(survivor.after)
        return adopted, judges.tokens - before

    raced = race()
    # One heat of the whole check split, won by the highest CCC.
    with patch.multiple(trials, HEATS=(1.0,), MIN_WORK_SAMPLES=SAMPLES, COST_OF_DOUBLING=0):
        return Race(worths[fix], *raced, *race())

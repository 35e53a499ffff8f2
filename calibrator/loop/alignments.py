"""Proposes an alignment where stored ratings show that one would help. No judge is asked."""

from collections.abc import Iterator, Sequence

from calibrator.agreement.alignment import aim_for
from calibrator.core.records import Alignment, Proposal, Round, Trial
from calibrator.core.rubric import Rubric
from calibrator.judging.panel import Assignment
from calibrator.loop.trials import fitted
from calibrator.loop.verdicts import judge_edit
from calibrator.project.open_project import OpenProject

_WHY = {
    "people": "A straight line for each judge gives its scores the centre and spread of {}'s ratings.",
    "panel": "A straight line for each judge gives its scores the centre and spread of the panel as a whole.",
}


def alignments_to_propose(project: OpenProject, measured: Round) -> Iterator[Proposal]:
    """Each comes with its trial. Judges who agree already are aligned only with people."""
    rubric = project.history.version(measured.version).rubric
    tried_on = [sample.id for sample in project.splits.of("check", rubric)]
    earlier = [proposal for proposal in project.history.proposals() if proposal.kind == "alignment"]
    for name, report in measured.measurement.dimensions.items() if project.settings.edits.align else ():
        dimension = rubric.dimension(name)
        if dimension.categories or report.set_aside or (report.passed and not project.people.of(dimension)):
            continue
        trial = _trial(project, rubric, name)
        if not (trial.is_worth_keeping and trial.alignment) or (report.passed and trial.alignment.aim == "panel"):
            continue
        if not any(_rules_out(p, trial.alignment, measured.run) for p in earlier if p.dimension == name):
            title, why = "Align the judges' use of the scale", _why(trial.alignment, trial.standard)
            place = {"run": measured.run, "round": measured.number + 1}
            outcome = {"status": "waiting", "trial": trial, "tried_on": tried_on}
            yield Proposal(
                kind="alignment", title=title, why=why, before=dimension, after=dimension, **place, **outcome
            )


def _rules_out(earlier: Proposal, alignment: Alignment, run: int) -> bool:
    """The same fit is offered once in a run, and never again after a person has refused it."""
    old = earlier.trial.alignment if earlier.trial else None
    refused = earlier.status == "rejected" and earlier.decision is not None and earlier.decision.by_person
    same = old is not None and (old.basis, old.data) == (alignment.basis, alignment.data)
    return same and (earlier.run == run or refused)


def _why(alignment: Alignment, standard: str) -> str:
    aim = _WHY[alignment.aim].format(standard)
    return f"{aim} It keeps their order and costs no call, but holds only for these judges."


def tried(project: OpenProject, rubric: Rubric, proposal: Proposal) -> Proposal:
    """Once more, since the rubric or people's ratings have changed, and its aim may have changed with them."""
    tried_on = proposal.tried_on or [sample.id for sample in project.splits.of("check", rubric)]
    trial = _trial(project, rubric, proposal.dimension, tried_on)
    outcome = (
        {"status": "waiting", "why": _why(trial.alignment, trial.standard)}
        if trial.alignment
        else {"status": "superseded"}
    )
    return proposal.model_copy(update={"trial": trial, "tried_on": tried_on, **outcome})


def _trial(project: OpenProject, rubric: Rubric, name: str, tried_on: Sequence[str] = ()) -> Trial:
    dimension = rubric.dimension(name)
    check = [sample for sample in project.splits.of("check", rubric) if not tried_on or sample.id in tried_on]
    ratings = project.panel.recall(Assignment(rubric, [name], project.splits.of("work", rubric) + check))
    aim, current = aim_for(project.as_judged(ratings, dimension)), project.alignment(rubric).get(name)
    before, after = (project.observe(ratings, dimension, how, check) for how in (current, aim))
    # Nothing was chosen on the work samples, so they count as evidence too.
    wider = project.observe(ratings, dimension, current), project.observe(ratings, dimension, aim)
    trial = judge_edit(before, after, 1, project.settings, wider)
    return trial.model_copy(update={"alignment": fitted(project, rubric, name, ratings, aim), "own_gain": None})

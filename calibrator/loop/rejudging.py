"""When people's ratings change during a review, the waiting edits are judged again. No judge is asked."""

from calibrator.core.records import Proposal
from calibrator.core.rubric import Rubric
from calibrator.core.spending import in_round
from calibrator.loop import alignments, steps
from calibrator.loop.blind import with_blind_test
from calibrator.loop.predictions import weighed_again
from calibrator.loop.readiness import check_fit
from calibrator.loop.trials import try_edit
from calibrator.project.open_project import OpenProject


def take_in_ratings(project: OpenProject) -> None:
    """Makes the paused run current again, which it is not until then. Needs the project's lock."""
    if (run := project.evidence.run_behind_on_ratings()) is None:
        return
    rubric = project.history.version(run.version).rubric
    # Unusable ratings would count as none, and lift the guards that rest on them.
    check_fit(project, rubric)
    steps.set_aside_outdated(project, run)
    judged = [_judged_again(project, rubric, proposal) for proposal in steps.with_status(project, run, "waiting")]
    with project.store.transaction():
        for proposal in judged:
            project.history.save_proposal(proposal)
        project.history.save_run(run, evidence_hash=project.evidence.hash)


def _judged_again(project: OpenProject, base: Rubric, proposal: Proposal) -> Proposal:
    earlier, name = proposal.trial, proposal.dimension
    if proposal.kind == "alignment":
        return with_blind_test(project, base, alignments.tried(project, base, proposal), earlier)
    candidates, looks = (earlier.candidates, earlier.looks) if earlier else (1, 1)
    edited, purpose = proposal.applied_to(base), in_round(proposal.round)
    predicted = weighed_again(project, base, edited, name, earlier) if earlier else None
    trials = try_edit(project, base, edited, [name], candidates, purpose, proposal.tried_on, looks, predicted=predicted)
    return with_blind_test(project, base, proposal.model_copy(update={"trial": trials[name]}), earlier)

"""Figures stay tied to the version that produced them: Totals, Results, Analyze and their reports."""

from calibrator.core.rubric import Total
from calibrator.files.yaml import dump_yaml
from tests import scenarios
from tests.scenarios import NOWHERE, agreeing, ambiguous, answered_by, make_project

NAMES = ("clarity", "style")
GRADED = {"grades": {"Merit": 4, "Pass": 3}, "pass": 3}


def project_with(folder, count=20, answer=agreeing, names=NAMES, **rubric):
    make_project(folder, NOWHERE, count, names, edits={"candidates": 2})
    (folder / "rubric.yaml").write_text(dump_yaml({**scenarios.rubric(names), **rubric}), encoding="utf-8")
    return answered_by(lambda call: (ambiguous if call.model == "writer" else answer)(call), folder)


def edited(workbench, **changes):
    """The current rubric, with changes to its first dimension."""
    rubric = workbench.version().rubric
    return rubric.with_dimension(rubric.dimensions[0].model_copy(update=changes))


def stricter(workbench):
    return workbench.version().rubric.model_copy(update={"total": Total(temperature=0.2)})


def test_a_change_that_alters_no_rating_keeps_the_verdict_the_report_and_the_exports_evidence(tmp_path):
    workbench = project_with(tmp_path, 60)
    first, paid = workbench.run("auto"), workbench.mark()
    verdict = workbench.conclusion()
    workbench.keep(stricter(workbench))
    workbench.keep(edited(workbench, weight=3))

    again = workbench.run("auto")
    assert (again.id, again.version, again.sealed, workbench.mark()) == (first.id, 3, first.sealed, paid)
    assert workbench.conclusion().title == verdict.title == "Your rubric is calibrated"
    for text in (workbench.report(), workbench.export(), workbench.methods()):
        assert "measured on version 1. It holds for version 3" in text
    assert not workbench.replicate(tmp_path / "replica").recorded_only

    workbench.keep(edited(workbench, definition="Is it plain?"))
    assert workbench.conclusion().title == "The last run is out of date"
    assert "No run has ended on this version" in workbench.export()


def test_a_total_kept_during_a_review_loses_neither_the_proposal_nor_the_total(tmp_path):
    workbench = project_with(tmp_path, 100, ambiguous, ("clarity",))
    workbench.run("later")
    [proposal] = workbench.waiting()
    workbench.keep(stricter(workbench))

    assert workbench.waiting() == [proposal]
    workbench.approve(proposal.id)
    rubric = workbench.version().rubric
    assert (rubric.total.temperature, rubric.dimensions) == (0.2, (proposal.after,))
    assert (workbench.run("later").id, workbench.current_run().version) == (proposal.run, 3)

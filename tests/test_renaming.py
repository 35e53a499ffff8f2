"""People's work through renames and changes of scale, and what is said of it beforehand."""

import pytest

from calibrator.core.rubric import Rubric
from calibrator.core.rulings import Answer
from calibrator.core.settings import Stop
from calibrator.files.yaml import dump_yaml
from calibrator.project.labels import result_labels
from calibrator.workbench import Workbench
from calibrator.workbench.drafts import new_dimension, new_level
from tests import scenarios
from tests.scenarios import NOWHERE, make_project

FOUR = {1: "Bad.", 2: "Weak.", 3: "Okay.", 4: "Good."}


def table(path, rater, name="clarity", answers=(1, 2, 3, 4)):
    rows = [f"{n:03},{rater},{name},{answers[n % len(answers)]}" for n in range(20)]
    path.write_text("\n".join(["sample_id,rater,dimension,score", *rows]), encoding="utf-8")
    return path


@pytest.fixture
def rated(tmp_path):
    """With 20 ratings in the project's file, 20 imported and one from the app; a label, a ruling and a choice."""
    make_project(tmp_path, NOWHERE, count=40, names=("clarity", "depth"), human_ratings="people.csv")
    table(tmp_path / "people.csv", "ann")
    workbench = scenarios.answered_by(scenarios.agreeing, tmp_path)
    workbench.import_ratings(table(tmp_path / "ben.csv", "ben"))
    workbench.rate("030", "clarity", 5, "cai")
    workbench.label(workbench.samples[0], "clarity", 2)
    workbench.rule([Answer("clarity", workbench.split("work")[0].id, score=3)])
    workbench.prefer("000", "001", "a")
    return workbench


def work_on(workbench, name, version=None):
    """As the open project has it, which must be as a fresh one reads it."""

    def counts(own):
        dimension = own.version(version).rubric.dimension(name)
        rulings = [ruling for ruling in own.rulings() if ruling.answer.dimension == name]
        return len(own.people_ratings(dimension)), len(result_labels(own._project, dimension)), len(rulings)

    assert counts(workbench) == counts(Workbench(workbench.folder))
    return counts(workbench)


def edited(workbench, **changes):
    first, *others = (rubric := workbench.version().rubric).dimensions
    return rubric.model_copy(update={"dimensions": (first.edited(**changes), *others)})


def test_a_rename_keeps_all_that_people_did_even_with_new_wording(rated):
    draft, evidence = rated.draft(), rated.evidence_stamp()
    draft.dimensions[0].update(name="清晰度", definition="清楚吗？")
    rated.save_draft(draft)
    assert rated.lapses(draft) == [
        "People's work on clarity follows it to its new name, 清晰度: 41 ratings, 1 result label, 1 ruling."
    ]
    rated.keep_draft(draft)
    assert (work_on(rated, "清晰度"), len(rated.choices()), rated.evidence_stamp()) == ((41, 1, 1), 1, evidence)

    rated.rate("030", "清晰度", 1, "cai")
    rated.import_ratings(table(rated.folder / "dee.csv", "dee", "清晰度"))
    assert not rated.preview_import(rated.folder / "ben.csv").taken
    assert work_on(rated, "clarity", version=1)[0] == 61
    rated.revert(1)
    assert work_on(rated, "clarity") == (61, 1, 1)
    assert [rating.score for rating in rated.people_ratings() if rating.rater == "cai"] == [1]


def test_a_rename_in_the_rubric_file_is_known_by_the_definition(rated):
    rubric = scenarios.rubric(("clarity", "depth"))
    rubric["dimensions"][0]["name"], rubric["dimensions"][1]["name"] = "depth", "clarity"
    (rated.folder / "rubric.yaml").write_text(dump_yaml(rubric))
    assert (work_on(rated, "depth"), work_on(rated, "clarity")) == ((41, 1, 1), (0, 0, 0))


def test_another_dimension_does_not_inherit_ratings_with_a_name_or_with_common_levels(rated):
    draft = rated.draft()
    draft.dimensions[0]["name"] = "order"
    levels = [new_level(score, "Some.") for score in range(1, 6)]
    draft.dimensions.append(new_dimension([]) | {"name": "clarity", "definition": "New.", "levels": levels})
    rated.save_draft(draft)
    rated.keep_draft(draft)
    rated.rate("031", "clarity", 2)
    assert (work_on(rated, "order"), work_on(rated, "clarity")) == ((41, 1, 1), (1, 0, 0))
    assert work_on(rated, "clarity", version=1)[0] == 41

    other = Rubric.model_validate(scenarios.rubric(("wit", "depth")))
    assert "People's work on order is set aside, as it is removed: 41 ratings" in rated.lapses(other)[0]
    rated.keep(other)
    assert work_on(rated, "wit") == (0, 0, 0)
    assert rated.estimate_run()


@pytest.mark.parametrize("levels", [FOUR, {"fail": "No.", "pass": "Yes."}, {"1-5": "Low.", "6-10": "High."}])
def test_ratings_on_other_levels_are_set_aside_block_nothing_and_return_with_their_version(rated, levels):
    [said] = rated.lapses(rubric := edited(rated, levels=levels))
    assert "in place of “1 to 5”" in said and "41 ratings" in said and "go back to version 1" in said
    rated.keep(rubric)
    assert work_on(rated, "clarity") == (0, 0, 0)
    assert "41 ratings of clarity by people are set aside" in " ".join(rated.warnings())
    assert Workbench(rated.folder).estimate_run()

    assert "counts again: 41 ratings" in rated.lapses(rated.version(1))[0]
    rated.revert(1)
    assert work_on(rated, "clarity") == (41, 1, 1)
    assert "set aside" not in " ".join(rated.warnings())


def test_a_file_of_words_outlasts_the_answers_that_it_holds(tmp_path):
    make_project(tmp_path, NOWHERE, count=40, human_ratings="people.csv")
    rubric = scenarios.rubric()
    rubric["dimensions"][0] = {"name": "clarity", "definition": "Which?", "categories": {"bug": "B.", "wish": "W."}}
    (tmp_path / "rubric.yaml").write_text(dump_yaml(rubric))
    table(tmp_path / "people.csv", "ann", answers=("bug", "wish"))
    workbench = Workbench(tmp_path)
    workbench.keep(edited(workbench, categories={"fault": "B.", "praise": "P."}))
    assert [rating.score for rating in workbench.people_ratings()] == ["fault"] * 10
    workbench.keep(edited(workbench, categories={}, levels=FOUR))
    assert (work_on(workbench, "clarity")[0], bool(workbench.people_read())) == (0, True)
    assert workbench.estimate_run()
    workbench.revert(1)
    assert work_on(workbench, "clarity")[0] == 20


def test_what_is_said_to_end_a_runs_result_is_what_ends_it(tmp_path):
    make_project(tmp_path, NOWHERE, count=40, proposer="none")
    workbench = scenarios.answered_by(scenarios.agreeing, tmp_path)
    assert workbench.run().sealed
    settings = workbench.settings
    for change, ends_it in (
        (edited(workbench, weight=2), False),
        (edited(workbench, definition="Clear?"), True),
        (workbench.preview_import(table(tmp_path / "ben.csv", "ben")), True),
        (settings.model_copy(update={"budget": settings.budget.model_copy(update={"tokens": 10**9})}), False),
        (settings.model_copy(update={"stop": Stop(min_correlation=0.5)}), True),
    ):
        assert ("The last run's result lapses" in " ".join(workbench.lapses(change))) == ends_it
        if isinstance(change, Rubric):
            workbench.keep(change)
            assert (workbench.current_run() is None) == ends_it
            workbench.revert(1)
        elif isinstance(change, type(settings)):
            assert (Workbench(tmp_path, settings=change).current_run() is None) == ends_it


def test_a_download_finds_its_dimensions_after_a_swap_of_names_and_leaves_out_an_earlier_scale(rated):
    rated.rate("031", "depth", 2, "cai")
    (download := rated.folder / "download.csv").write_bytes(rated.people_table().replace(b"clarity,5", b"clarity,1"))
    draft = rated.draft()
    draft.dimensions[0]["name"], draft.dimensions[1]["name"] = "depth", "clarity"
    draft.dimensions[1]["levels"].pop()
    rated.save_draft(draft)
    rated.keep_draft(draft)

    merge = rated.import_ratings(download)
    assert merge.counts == {"new": 0, "changed": 1, "unchanged": 40, "unmatched": 1}
    assert merge.taken[0][:4] == ("030", "cai", "depth", 1) and "earlier scale" in merge.unmatched[0][1]
    rated.label(rated.samples[1], "clarity", 3, version=1)
    assert work_on(rated, "depth")[:2] == (41, 2)


def test_a_rename_with_new_wording_is_tried_against_peoples_ratings(tmp_path):
    make_project(tmp_path, NOWHERE, count=60, target="humans", human_ratings="people.csv")
    rows = [f"{n:03},ann,clarity,{scenarios.truth(n)}" for n in range(60)]
    (tmp_path / "people.csv").write_text("\n".join(["sample_id,rater,dimension,score", *rows]))
    workbench = scenarios.answered_by(scenarios.agreeing, tmp_path)
    draft = workbench.draft()
    draft.dimensions[0].update(name="清晰度", definition="清楚吗？")

    assert list(workbench.try_rubric(draft.rubric(), draft.origins(workbench.version()))) == ["清晰度"]
    assert not workbench.people_ratings(draft.rubric().dimensions[0])


def test_a_replication_folder_leaves_out_the_same_ratings_as_its_project(tmp_path):
    folder = make_project(tmp_path / "p", NOWHERE, count=40, human_ratings="ann.csv")
    table(folder / "ann.csv", "ann")
    (workbench := Workbench(folder)).keep(edited(workbench, name="清晰度"))
    assert len(workbench.people_ratings()) == 20
    (folder / "samples.csv").write_text((folder / "samples.csv").read_text().replace("Essay 3 is", "Essay 3 was"))
    list((workbench := scenarios.answered_by(scenarios.agreeing, folder)).ratings())

    assert "ann.csv: 1 rating set aside, from row 5" in " ".join(workbench.stored_tally().results().notes)
    assert not workbench.replicate(tmp_path / "copy").differences
    assert len(Workbench(tmp_path / "copy").people_ratings()) == 19

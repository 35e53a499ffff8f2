"""People change their samples, scales and settings as they go. No figure may come out flattered or false for it."""

import pytest

from calibrator.files.yaml import dump_yaml
from calibrator.workbench import Workbench
from tests import scenarios
from tests.scenarios import calibrator, calibrator_json, make_project, truth

TEN_POINTS = {1: "Bad.", "2-9": "Between.", 10: "Great."}


@pytest.fixture(autouse=True)
def agreeing(server):
    server.answer = scenarios.agreeing


def write_rubric(project, **changes):
    rubric = scenarios.rubric()
    rubric["dimensions"][0] |= changes
    (project / "rubric.yaml").write_text(dump_yaml(rubric), encoding="utf-8")
    assert calibrator("history", project).exit_code == 0


def with_people(folder, url):
    project = make_project(folder, url, human_ratings="people.csv")
    rows = [f"{n:03},ann,clarity,{truth(n)}" for n in range(100)] + ["000,bo,clarity,1", "001,bo,clarity,2"]
    (project / "people.csv").write_text("\n".join(["sample_id,rater,dimension,score", *rows]))
    return project


def sealed_of(project):
    return {id_ for id_, place in Workbench(project)._project.splits.placements.items() if place.split == "sealed"}


def test_peoples_ratings_are_never_matched_by_row_number(tmp_path, server):
    project = with_people(tmp_path, server.url)
    samples = project / "samples.csv"
    samples.write_text(samples.read_text().replace("id,", "idx,", 1))
    assert "could be matched to the wrong samples" in calibrator("run", project).stderr
    assert not server.calls


def test_peoples_ratings_are_not_compared_with_an_earlier_scale(tmp_path, server):
    project = with_people(tmp_path, server.url)
    write_rubric(project, levels=TEN_POINTS)
    write_rubric(project)
    sealed = calibrator_json("run", project)[1]["sealed"]
    assert sealed["after"]["dimensions"]["clarity"]["people"]["panel"]["ccc"] == 1
    assert (sealed["before"]["dimensions"]["clarity"]["people"], sealed["gains_with_people"]) == (None, {})


def test_peoples_ratings_are_not_carried_over_to_a_longer_scale(tmp_path, server):
    project = with_people(tmp_path, server.url)
    write_rubric(project)
    write_rubric(project, levels=TEN_POINTS)
    assert "102 ratings of clarity by people are set aside" in " ".join(Workbench(project).warnings())
    assert not Workbench(project).people_ratings()
    people = project / "people.csv"
    people.write_text(people.read_text().replace("score", "version,score").replace("clarity,", "clarity,2,"))
    assert calibrator("run", project).exit_code == 0
    assert len(Workbench(project).people_ratings()) == 102


def test_peoples_mean_is_no_person(tmp_path, server):
    project = with_people(tmp_path, server.url)
    with (project / "people.csv").open("a") as file:
        file.write("\n000,平均分,clarity,1")
    write_rubric(project)
    assert {rating.rater for rating in Workbench(project)._project.people.ratings} == {"ann", "bo"}


def test_an_export_says_when_its_figures_are_against_people(tmp_path, server):
    project = make_project(with_people(tmp_path, server.url), server.url, human_ratings="people.csv", target="humans")
    calibrator("run", project)
    assert "for the judge furthest from people's mean rating" in calibrator("export", project).stdout


def test_a_hand_edit_that_was_taken_in_can_still_be_tried(tmp_path, server):
    server.answer = scenarios.ambiguous
    project = make_project(tmp_path, server.url)
    write_rubric(project)
    write_rubric(project, definition=scenarios.CLEAR)
    assert calibrator_json("try", project, project / "rubric.yaml")[1]["dimensions"]["clarity"]["verdict"] == "better"


def test_each_revision_is_one_more_edit_that_the_test_allows_for(tmp_path, server):
    server.answer = scenarios.ambiguous
    workbench = Workbench(make_project(tmp_path, server.url))
    workbench.run()
    [first] = workbench.waiting()
    for marks in ("!", "!!"):
        [waiting] = workbench.waiting()
        workbench.revise(waiting.id, waiting.after.edited(definition=f"Is it clear{marks}"))
    [last] = workbench.waiting()
    assert last.trial.candidates == first.trial.candidates + 2
    assert last.trial.confidence > first.trial.confidence


def test_peoples_own_agreement_counts_only_the_samples_that_they_share(tmp_path, server):
    project = with_people(tmp_path, server.url)
    people = calibrator_json("run", project)[1]["sealed"]["after"]["dimensions"]["clarity"]["people"]
    assert (people["n"], people["rated_twice"]) == (30, len(sealed_of(project) & {"000", "001"}))


def test_removing_sealed_samples_is_another_opening_and_is_told(tmp_path, server):
    project = make_project(tmp_path, server.url)
    assert "opened once" in calibrator("run", project).stdout
    gone, samples = sorted(sealed_of(project))[:4], project / "samples.csv"
    samples.write_text("\n".join(line for line in samples.read_text().splitlines() if line[:3] not in gone))
    assert "opened 2 times. 4 of their texts had been removed" in calibrator("run", project).stdout


@pytest.mark.parametrize("a_copy", [False, True])
def test_scoring_before_the_first_run_opens_the_sealed_samples(tmp_path, server, a_copy):
    project = make_project(tmp_path, server.url, count=40)
    for definition in ("Is it clear?", "Is it plain?"):
        write_rubric(project, definition=definition)
        calibrator(
            "score", project, "--out", tmp_path / "ratings.csv", *["--samples", project / "samples.csv"] * a_copy
        )
    assert calibrator_json("run", project)[1]["sealed"]["openings"] == 2


def test_the_split_follows_the_seed_until_it_has_been_used(tmp_path, server):
    project = make_project(tmp_path, server.url)
    calibrator("run", project, "--dry-run")
    first = sealed_of(project)
    calibrator("run", make_project(tmp_path, server.url, seed=7))
    used = sealed_of(project)
    calibrator("run", make_project(tmp_path, server.url, seed=8))
    assert first != used == sealed_of(project)
    assert "(seed 7;" in Workbench(project).report()


def test_a_first_version_that_could_never_be_asked_is_no_baseline(tmp_path, server):
    project = make_project(tmp_path, server.url, count=40)
    write_rubric(project, statements="txet")
    assert "txet" in calibrator("run", project).stderr
    write_rubric(project)
    assert calibrator_json("run", project)[1]["sealed"]["first_version"] == 2


def test_exports_keep_a_local_models_path_private(tmp_path, server):
    judges = [{"model": f"openai//home/someone/{name}.gguf", "api_base": server.url} for name in "ab"]
    project = make_project(tmp_path, server.url, count=40, judges=judges)
    calibrator("run", project)
    exported = calibrator("export", project).stdout
    assert "openai/a.gguf" in exported and "someone" not in exported

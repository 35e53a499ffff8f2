"""Files of people's ratings merge by rater, sample and dimension, and each can be taken back."""

import random

import pytest

from calibrator import Project
from calibrator.core.errors import CalibratorError
from calibrator.workbench import Workbench
from tests.scenarios import calibrator, calibrator_json, make_project

NOWHERE = "http://127.0.0.1:9/v1"
HEADER = "sample_id,rater,dimension,score"


@pytest.fixture
def workbench(tmp_path):
    return Workbench(make_project(tmp_path / "p", NOWHERE, 20))


@pytest.fixture
def file(tmp_path):
    def write(*lines, header=HEADER):
        (tmp_path / "given.csv").write_text("\n".join([header, *lines]), encoding="utf-8")
        return tmp_path / "given.csv"

    return write


def held(workbench):
    ratings = workbench.people_ratings()
    scores = {(rating.sample_id, rating.rater): rating.score for rating in ratings}
    assert len(scores) == len(ratings)
    return scores


def test_a_second_file_adds_to_the_first_and_either_can_be_removed(workbench, file):
    workbench.import_ratings(file("000,Ben,clarity,2", "001,Ben,clarity,3"))
    second = file("000,王芳,Clarity,5", "000,ben,clarity,4", "001,ben,clarity,3", "x,ben,clarity,1", "002,ben,tone,1")
    assert workbench.preview_import(second).counts == {"new": 1, "changed": 1, "unchanged": 1, "unmatched": 2}
    assert held(workbench) == {("000", "Ben"): 2, ("001", "Ben"): 3}

    workbench.import_ratings(second)
    assert held(Workbench(workbench.folder)) == {("000", "Ben"): 4, ("001", "Ben"): 3, ("000", "王芳"): 5}
    workbench.remove_import(workbench.imports()[1].number)
    assert held(workbench) == {("000", "Ben"): 2, ("001", "Ben"): 3}
    with pytest.raises(CalibratorError, match=r"no import numbered 2\. Name one of: 1"):
        workbench.remove_import(2)


def test_importing_the_download_changes_nothing_and_corrections_in_it_count(workbench, file, tmp_path):
    workbench.import_ratings(file("000,=Ben,clarity,2.333333333333333,- too long", header=f"{HEADER},comment"))
    workbench.rate("001", "clarity", 4, "ann")
    before, download = workbench.evidence_stamp(), tmp_path / "people.csv"
    download.write_bytes(workbench.people_table())

    assert workbench.import_ratings(download).counts == {"new": 0, "changed": 0, "unchanged": 2, "unmatched": 0}
    assert (workbench.evidence_stamp(), len(workbench.imports())) == (before, 1)
    download.write_bytes(workbench.people_table().replace(b"ann,clarity,4", b"ann,clarity,1"))
    assert len(workbench.import_ratings(download).changed) == 1
    assert held(workbench)["001", "ann"] == 1


def test_the_projects_own_file_is_still_read_and_never_changed(tmp_path, file):
    folder = make_project(tmp_path / "p", NOWHERE, 20, human_ratings="people.csv")
    (folder / "people.csv").write_text(f"{HEADER}\n000,ann,clarity,1\n001,ann,clarity,1")
    Workbench(folder).import_ratings(file("000,ann,clarity,5", "001,ann,clarity,1"))
    (folder / "people.csv").write_text(f"{HEADER}\n000,ann,clarity,1\n001,ann,clarity,2")

    assert held(Workbench(folder)) == {("000", "ann"): 5, ("001", "ann"): 2}
    with pytest.raises(CalibratorError, match=r"people\.csv, row 3"):
        Workbench(folder).rate("001", "clarity", None, "ann")


def test_a_file_that_names_no_rater_needs_one(workbench, file):
    unnamed = file("000,3", header="id,score")
    with pytest.raises(CalibratorError, match="does not say who"):
        workbench.import_ratings(unnamed)
    for name in ("ann", "bo"):
        workbench.import_ratings(unnamed, rater=name)
    assert held(workbench) == {("000", "ann"): 3, ("000", "bo"): 3}


def test_a_judges_ratings_and_chance_matches_never_become_peoples(workbench, file):
    with pytest.raises(CalibratorError, match="only 1 of its 100 ids"):
        workbench.import_ratings(file("000,ann,clarity,3", *(f"x{n},ann,clarity,3" for n in range(99))))
    assert workbench.import_ratings(file("000,a,clarity,3")).unmatched[0][1] == "This is the name of a judge"
    assert not workbench.imports()


def test_after_any_steps_the_latest_that_was_not_undone_counts(workbench, file):
    chance, steps = random.Random(1), {}

    def replayed():
        latest = {cell: score for _, given in steps.values() for cell, score in given.items()}
        return {cell: score for cell, score in latest.items() if score}

    for _ in range(60):
        cell, score = (f"00{chance.randrange(3)}", chance.choice(["ann", "bo"])), chance.randint(1, 5)
        kind = chance.choice(["rate", "withdraw", "import", "undo"])
        if kind == "undo" and steps:
            step = chance.choice(list(steps))
            steps.pop(step)[0](step)
        elif kind != "import":
            score = score if kind == "rate" else None
            steps[workbench.rate(cell[0], "clarity", score, cell[1])] = workbench.undo_rating, {cell: score}
        elif workbench.import_ratings(file(f"{cell[0]},{cell[1]},clarity,{score}")).taken:
            steps[workbench.imports()[-1].number] = workbench.remove_import, {cell: score}
        assert held(workbench) == replayed()


def test_the_command_and_python_share_the_imports(workbench, file, tmp_path):
    folder, given = workbench.folder, file("000,3", "001,4", header="Poem,Q7")
    options = ("--import", given, "--rater", "ann", "--sample-column", "Poem", "--score-columns", "Q7")
    assert "Nothing was stored. It has 2 new ratings" in calibrator("people", folder, *options, "--dry-run").stdout
    assert calibrator_json("people", folder, *options)[1]["new"] == 2

    project = Project(folder)
    table = project.people_ratings()
    table.loc[0, "score"] = 5
    assert project.import_ratings(table) == {"new": 0, "changed": 1, "unchanged": 1, "unmatched": 0}
    project.remove_import(project.imports()["number"][0])
    calibrator("people", folder, "--out", tmp_path / "all.xlsx")
    assert project.import_ratings(tmp_path / "all.xlsx", dry_run=True)["unchanged"] == 2
    assert calibrator_json("people", folder, "--remove", 2)[1]["ratings"] == 0


def test_a_rating_that_two_files_hold_outlasts_the_removal_of_one(workbench, file):
    workbench.import_ratings(file("000,Ben,clarity,2", "001,Ben,clarity,3"))
    workbench.import_ratings(file("001,Ben,clarity,3", "002,Ben,clarity,4"))
    workbench.remove_import(workbench.imports()[0].number)
    assert held(workbench) == {("001", "Ben"): 3, ("002", "Ben"): 4}


def test_the_download_finds_its_samples_after_a_spreadsheet_and_never_another_text(workbench, tmp_path):
    for id_ in ("007", "008", "009"):
        workbench.rate(id_, "clarity", 4, "ann")
    download, samples = tmp_path / "people.csv", workbench.folder / "samples.csv"
    saved = workbench.people_table().replace(b"\n00", b"\n").replace(b"clarity,4", b"clarity,1")
    download.write_bytes(saved.replace(b"\n9,", b"\n010,"))
    samples.write_text(samples.read_text().replace("Essay 8 ", "Another essay "))

    now = Workbench(workbench.folder)
    assert now.import_ratings(download).counts["unmatched"] == 2
    assert held(now) == {("007", "ann"): 1, ("009", "ann"): 4}


def test_samples_without_ids_take_their_own_download_and_no_other_file(workbench, file, tmp_path):
    (workbench.folder / "samples.csv").write_text("text\nOne essay.\nAnother.\nA third.")
    now = Workbench(workbench.folder)
    first, second, _ = (sample.id for sample in now.samples)
    now.rate(first, "clarity", 4, "ann")
    added = f"{second},ann,clarity,5,,1,".encode()
    (tmp_path / "people.csv").write_bytes(now.people_table().replace(b"clarity,4", b"clarity,2") + added)

    assert now.import_ratings(tmp_path / "people.csv").counts["unmatched"] == 1
    assert held(now) == {(first, "ann"): 2}
    with pytest.raises(CalibratorError, match="wrong samples"):
        now.import_ratings(file(f"{second},ann,clarity,5"))

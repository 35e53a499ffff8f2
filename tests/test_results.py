"""Results from `summarize` and `score`, and which ratings by people may correct them."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import calibrator as api
from calibrator.core.results import Scored
from calibrator.workbench import Workbench
from tests.loopback import Failure
from tests.scenarios import (
    answered_by,
    calibrator,
    calibrator_json,
    essay_number,
    make_project,
    rewordings,
    truth,
    verdict,
)

SIZE = 1000
PASSES = np.random.default_rng(0).permutation(SIZE) < 750
JUDGED = PASSES | (np.random.default_rng(1).random(SIZE) < 0.45)


def rows(rater, answers, ids=None, words=("FAIL", "PASS")):
    ids = range(len(answers)) if ids is None else ids
    return pd.DataFrame(
        {"sample_id": ids, "rater": rater, "dimension": "ok", "score": [words[int(answers[i])] for i in ids]}
    )


def saved(path, *tables):
    pd.concat(tables).to_csv(path, index=False)
    return path


def summary(*arguments):
    status, document = calibrator_json("summarize", *arguments)
    assert status == 0, document
    return document["dimensions"]["ok"], " ".join(document["notes"])


def test_a_lenient_judges_pass_rate_is_corrected(tmp_path):
    path = saved(tmp_path / "r.csv", rows("gpt", JUDGED), rows("me", PASSES, range(200)))
    result, _ = summary(path, "--people", "Me")
    # With one pass/fail judge, the estimate is people's rate under each verdict, weighted by the verdict's share.
    assert result["estimate"] == pytest.approx(JUDGED.mean() * PASSES[:200][JUDGED[:200]].mean())
    assert result["low"] < 0.75 < result["high"] < result["judges_alone"] == pytest.approx(JUDGED.mean())
    assert result["high"] - result["low"] < result["labels_high"] - result["labels_low"]
    assert f"{result['estimate']:.1%}" in calibrator("summarize", path, "--people", "me").stdout

    labels = rows("me", PASSES, range(200), ("no", "yes"))
    assert summary(saved(path, rows("gpt", JUDGED)), "--labels", saved(tmp_path / "l.csv", labels))[0] == result
    assert api.summarize(rows("gpt", JUDGED), labels=labels)["estimate"].tolist() == [result["estimate"]]


def test_without_people_it_is_the_judges_own_figure_and_says_so(tmp_path):
    path = saved(tmp_path / "r.csv", rows("gpt", JUDGED, words=(0, 1)))
    result, _ = summary(path)
    assert (result["measure"], result["corrected"]) == ("pass rate", False)
    assert result["low"] < result["estimate"] == result["judges_alone"] < result["high"]
    assert "judges' own figures" in calibrator("summarize", path).stdout


@pytest.mark.parametrize(
    ("labels", "reason"),
    [
        (rows("me", PASSES, np.argsort(JUDGED)[:60]), "cannot have been picked at random"),
        (rows("me", PASSES, range(9)), "at least 10"),
        (rows("me", PASSES, range(60)).assign(sample_id=range(5000, 5060)), "None is left"),
    ],
)
def test_labels_that_cannot_correct_are_not_used(tmp_path, labels, reason):
    result, notes = summary(saved(tmp_path / "r.csv", rows("gpt", JUDGED), labels), "--people", "me")
    assert not result["corrected"]
    assert reason in notes


def test_shares_add_up_and_ignore_the_order_of_the_categories(tmp_path):
    true, words = np.arange(300) % 3, ("billing", "bug", "other", "not applicable")
    true[::10] = 3
    judged = np.where(np.arange(300) % 4 == 0, 0, true)
    path = saved(tmp_path / "r.csv", rows("gpt", judged, words=words))
    labels = saved(tmp_path / "l.csv", rows("me", true, range(119, -1, -1), [word.upper() for word in words]))
    result, _ = summary(path, "--labels", labels)
    assert result["estimate"] is None
    assert {name: share["estimate"] for name, share in result["shares"].items()} == pytest.approx(
        dict.fromkeys(words[:3], 1 / 3), abs=0.01
    )
    assert sum(share["estimate"] for share in result["shares"].values()) == pytest.approx(1)
    assert result["shares"]["billing"]["judges_alone"] > 0.45
    assert result["not_applicable"]["estimate"] == pytest.approx(0.1)


def test_a_labels_column_of_categories_is_known_by_the_judges_dimension(tmp_path):
    topics = np.resize(["billing", "bug", "other"], 90)
    judged = pd.DataFrame({"id": range(90), "gpt:ok": JUDGED[:90] * 1, "gpt:topic": topics})
    labels = pd.DataFrame({"id": range(30), "rater": "me", "ok": PASSES[:30] * 1, "Topic": topics[:30]})
    with pytest.warns(UserWarning, match="read as"):
        results = api.summarize(judged, labels=labels)
    assert results["labels"].tolist() == [30] * 4


def test_scores_that_are_all_alike_on_an_unknown_scale_get_no_interval(tmp_path):
    result, _ = summary(saved(tmp_path / "r.csv", rows("gpt", JUDGED[:20], words=(3, 3))))
    assert (result["estimate"], result["low"], result["high"]) == (3, None, None)


def test_labels_on_another_scale_are_refused(tmp_path):
    path = saved(tmp_path / "r.csv", rows("gpt", JUDGED, words=(2, 4)))
    refused = calibrator("summarize", path, "--labels", saved(tmp_path / "l.csv", rows("me", PASSES, range(40))))
    assert "as 'fail', 'pass', which is another scale" in refused.stderr


def test_systems_that_share_prompts_are_paired(tmp_path):
    passes = np.repeat(PASSES[:200], 2)
    passes[1:60:2] = False
    table = rows("gpt", passes).assign(system=["old", "new"] * 200, prompt_id=np.arange(400) // 2)
    paired, _ = summary(saved(tmp_path / "r.csv", table), "--by", "System")
    apart, _ = summary(saved(tmp_path / "r.csv", table.drop(columns="prompt_id")), "--by", "system")
    [gap], [loose] = paired["differences"], apart["differences"]
    assert (gap["group"], gap["minus"], gap["paired"], loose["paired"]) == ("new", "old", True, False)
    assert gap["estimate"] == pytest.approx(passes[1::2].mean() - passes[::2].mean())
    assert gap["high"] - gap["low"] < 0.6 * (loose["high"] - loose["low"])
    assert paired["groups"]["old"]["estimate"] == pytest.approx(passes[::2].mean())
    shared = table.assign(sample_id=table["prompt_id"]).drop(columns="prompt_id")
    assert summary(saved(tmp_path / "shared.csv", shared), "--by", "system")[0] == paired
    assert summary(saved(tmp_path / "shared.csv", shared[1:]), "--by", "system")[0]["differences"][0]["paired"]
    assert "It has: system" in calibrator("summarize", tmp_path / "r.csv", "--by", "model").stderr


def test_a_corrected_group_is_never_set_against_an_uncorrected_one(tmp_path):
    table = pd.concat([rows("gpt", JUDGED), rows("me", PASSES, range(0, 200, 2))])
    path = saved(tmp_path / "r.csv", table.assign(system=table["sample_id"] % 2))
    result, _ = summary(path, "--people", "me", "--by", "system")
    assert [group["corrected"] for group in result["groups"].values()] == [True, False]
    assert result["differences"][0]["estimate"] == pytest.approx(JUDGED[1::2].mean() - JUDGED[::2].mean())


def generous(call):
    return verdict(min(truth(essay_number(call)) + 1, 5))


def agreeing_generously(call):
    return rewordings() if call.model == "writer" else generous(call)


def rate(folder, numbers):
    table = [(f"{n:03}", "me", "clarity", truth(n)) for n in numbers]
    saved(folder / "people.csv", pd.DataFrame(table, columns=["sample_id", "rater", "dimension", "score"]))
    Workbench(folder).change_settings(human_ratings="people.csv")


def scored(folder, *arguments):
    status, document = calibrator_json("score", folder, "--out", folder / "out.csv", *arguments)
    assert status == 0, document
    return document["dimensions"]["clarity"], " ".join(document["notes"])


def reword(folder):
    path = folder / "rubric.yaml"
    path.write_text(path.read_text().replace("Okay.", "Okay, or so."))


@pytest.fixture
def project(tmp_path, server):
    server.answer = generous
    return make_project(tmp_path / "project", server.url, count=70)


def test_score_is_corrected_only_by_ratings_that_did_not_shape_the_version(project):
    rate(project, range(50))
    result, _ = scored(project, "--judge", "a", "--by", "topic")
    assert (result["labels"], result["judges_alone"], result["estimate"]) == (50, 3.8, pytest.approx(3))
    assert set(result["groups"]) == {"poetry", "science", "travel"}

    reword(project)
    sealed = sum(int(sample.id) < 50 for sample in Workbench(project).split("sealed"))
    result, notes = scored(project, "--judge", "a")
    assert result["labels"] == sealed >= 10
    assert f"{50 - sealed} samples may have shaped this version" in notes
    rate(project, range(70))
    assert scored(project, "--judge", "a")[0]["labels"] == sealed + 20
    assert scored(project, "--judge", "a", "--version", 1)[0]["labels"] == 70


def test_the_total_and_its_pass_rate_are_results_too(project):
    with (project / "rubric.yaml").open("a") as file:
        file.write("total: {pass: 4, scale: [0, 8]}\n")
    rate(project, range(50))
    _, total, passed = answered_by(generous, project).summarize(judge="a").figures
    assert (total.dimension, total.judges_alone, total.estimate) == ("(total)", pytest.approx(5.6), pytest.approx(4))
    assert (passed.measure, passed.judges_alone, passed.estimate) == ("pass rate", 0.8, pytest.approx(0.6))


def test_a_sample_that_only_lacks_a_total_is_not_said_to_have_failed_throughout(project):
    def one_fails(call):
        return Failure(400) if (call.model, essay_number(call)) == ("judge-b", 7) else generous(call)

    with (project / "rubric.yaml").open("a") as file:
        file.write("total: {}\n")
    [note] = answered_by(one_fails, project).summarize().notes
    assert note.startswith("(total): The judges' figure leaves out 1 sample with no total, because a rating failed")


def test_groups_that_share_no_prompt_are_not_called_paired(project):
    said = calibrator("score", project, "--out", project / "out.csv", "--by", "topic", "--judge", "a").stdout
    assert "A difference is clear" in said and "are paired" not in said
    assert "--import FILE" in said


def test_an_older_store_shows_by_its_rounds_that_ratings_came_before_a_rewording(project):
    rate(project, range(50))
    answered_by(agreeing_generously, project).run()
    reword(project)
    [before] = answered_by(generous, project).summarize(judge="a").figures
    with closing(sqlite3.connect(project / ".calibrator" / "store.db")) as store, store:
        store.execute("DELETE FROM notes WHERE key = 'ratings arrived'")
        store.execute("DELETE FROM proposals")
    [after] = answered_by(generous, project).summarize(judge="a").figures
    assert after.labels == before.labels < 50


def test_it_says_when_no_rating_is_left(project):
    rate(project, range(15))
    assert scored(project, "--judge", "a")[0]["corrected"]
    reword(project)
    result, notes = scored(project, "--judge", "a")
    assert not result["corrected"]
    assert "None is left" in notes


def test_another_file_borrows_labels_only_while_the_judges_find_it_alike(project, tmp_path):
    rate(project, range(40))
    scored(project, "--judge", "a")
    # The same ids as the project's, but other texts.
    new = pd.DataFrame({"id": [f"{n:03}" for n in range(60)], "text": [f"Essay {n}, anew." for n in range(60)]})
    path = saved(tmp_path / "new.csv", new)
    result, notes = scored(project, "--judge", "a", "--samples", path)
    assert (result["samples"], result["estimate"]) == (60, pytest.approx(3))
    assert "another file's samples" in notes

    workbench = Workbench(project)
    assert "On clarity, those were another file's samples" in workbench.methods(Scored(path, "a"))
    for sample in workbench.labelling_order(path)[:12]:
        workbench.label(sample, "clarity", 1)
    result, notes = scored(project, "--judge", "a", "--samples", path)
    assert (result["labels"], result["estimate"], notes) == (12, 1, "")
    assert len(workbench.people_ratings()) == 40

    more = pd.DataFrame({"id": range(100, 140), "text": [f"Essay {n}" for n in range(40)]})
    assert "which this one repeats" in scored(project, "--judge", "a", "--samples", saved(path, new, more))[1]

    saved(path, new.assign(text=[f"Essay {5 * n + 4}" for n in range(60)]))
    result, notes = scored(project, "--judge", "a", "--samples", path)
    assert not result["corrected"]
    assert "score differently" in notes


def test_a_wrong_column_is_refused_before_any_call(project):
    refused = calibrator("score", project, "--out", project / "out.csv", "--by", "system")
    assert refused.exit_code == 1
    assert "system" in refused.stderr
    assert Workbench(project).spend() == []

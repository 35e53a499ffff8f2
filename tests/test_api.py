import asyncio
import json
import re
import subprocess
import sys
from dataclasses import make_dataclass
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import calibrator
from tests import scenarios
from tests.scenarios import CLEAR, truth

SAMPLES = pd.DataFrame(
    {"text": [f"Essay {n}" for n in range(80)], "kind": ["NA", "x"] * 40}, [f"{n:03}" for n in range(80)]
)
SAMPLES.index.name = "id"


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def served(server, name):
    return {"name": name, "model": f"openai/judge-{name}", "api_base": server.url}


def exact(text, dimension):
    return truth(int(text.split()[1])), "Counted."


def test_new_text_is_scored_inside_a_running_event_loop_and_paid_for_once(server):
    server.answer = scenarios.agreeing

    async def notebook_cell():
        return calibrator.score(scenarios.rubric(), ["Essay 3", "Essay 4"], [served(server, "a")])

    ratings = asyncio.run(notebook_cell())

    assert ratings[["sample_id", "rater", "score"]].values.tolist() == [["1", "a", 4], ["2", "a", 5]]
    assert calibrator.score(scenarios.rubric(), "Essay 4", [served(server, "a")])["score"].tolist() == [5]
    assert len(server.calls) == 2


def test_a_functions_failures_are_never_numbers():
    answers = {"a": 2.5, "b": 9, "c": None, "d": True, "e": "3", "f": float("nan")}

    async def judge(text, dimension):
        return answers[text]

    ratings = calibrator.score(scenarios.rubric(), [*answers, "g"], [judge])

    assert ratings["score"].dropna().tolist() == [2.5]
    assert ratings["error"].notna().tolist() == [False] + [True] * 6
    assert "KeyError" in ratings["error"].iloc[-1]


def test_a_function_that_changed_is_not_answered_for_by_the_store():
    def giving(level):
        def judge(text, dimension):
            return level

        return calibrator.score(scenarios.rubric(), ["x"], [judge])["score"].item()

    assert [giving(2), giving(4)] == [2, 4]


def test_a_callback_revises_and_approves_with_a_function_among_the_judges(server):
    server.answer = lambda c: scenarios.rewordings(CLEAR) if "You improve" in c.system else scenarios.ambiguous(c)

    def reviewer(proposal):
        return proposal.kind == "revision" or proposal.after.edited(definition="How clear is it?")

    project = calibrator.Project.create("p", scenarios.rubric(), SAMPLES, [exact, served(server, "b")])
    with pytest.warns(UserWarning, match="With 80 samples"):
        run = project.run(reviewer)

    assert (run.status, project.rubric().dimensions[0].definition) == ("converged", "How clear is it?")
    assert project.history()["approver"].iloc[-1] == "callback"
    sealed = project.agreement().set_index("stage")["ccc"]
    assert sealed["sealed before"] < 0.8
    assert sealed["sealed after"] == 1
    assert project.score()["sample_id"].iloc[0] == "000"
    assert scenarios.calibrator_json("run", "p")[1]["status"] == "converged"
    SAMPLES.assign(text="Essay 999").to_csv("new.csv")
    assert (
        "only Python can call it" in scenarios.calibrator("score", "p", "--samples", "new.csv", "--out", "o.csv").stderr
    )


@pytest.mark.filterwarnings("ignore:With 80 samples")
def test_a_paused_run_is_reviewed_later_and_the_word_approve_is_never_a_rejection(server):
    server.answer = lambda c: scenarios.rewordings(CLEAR) if "You improve" in c.system else scenarios.ambiguous(c)
    calibrator.Project.create("p", scenarios.rubric(), SAMPLES, [exact, served(server, "b")]).run()

    project = calibrator.Project("p", functions=[exact])
    [proposal] = project.waiting()
    with pytest.raises(calibrator.CalibratorError, match="A review is True"):
        project.review(proposal, "approve")
    project.review(proposal, True)

    assert project.run().status == "converged"


def test_ratings_go_on_to_analyze_and_grade():
    def generous(text, dimension):
        return min(5, exact(text, dimension)[0] + 1)

    rubric = scenarios.rubric() | {"total": {"grades": {"A": 4.5, "B": 1}}}
    ratings = calibrator.score(rubric, SAMPLES, [exact, generous])

    [row] = calibrator.analyze(ratings, rubric=rubric).to_dict("records")
    assert (row["a"], row["b"], row["n"], row["bias"], row["diagnoses"]) == ("exact", "generous", 80, -0.8, ["offset"])
    totals = calibrator.grade(rubric, ratings).set_index(["sample_id", "rater"])
    assert totals.loc["003", "panel"][["total", "grade", "spread"]].tolist() == [4.5, "A", 1]


def test_comparisons_are_ranked_and_texts_measured():
    comparisons = pd.DataFrame({"a": ["007"] * 4, "b": ["NA"] * 4, "winner": ["a", "a", "a", "b"]})
    ranking = calibrator.rank(comparisons)
    assert ranking["id"].tolist() == ["007", "NA"]
    assert ranking["strength"].iloc[0] == pytest.approx(0.5493, abs=1e-3)
    assert calibrator.measure("distinct_n", ["好好学习"], n=1)["score"].item() == 0.75


def test_a_bad_dataframe_is_named_as_one():
    with pytest.raises(calibrator.CalibratorError, match=r"The DataFrame, row 2: the id '1' is also on row 1"):
        calibrator.score(scenarios.rubric(), pd.DataFrame({"id": [1, 1], "text": ["a", "b"]}), [exact])


def test_the_host_programs_environment_and_logging_are_left_as_they_were(server):
    server.answer = scenarios.agreeing
    program = f"""
import json, logging, os, signal, warnings, gc
import pandas
logging.basicConfig(level=logging.INFO)
names = ["", "httpx", "httpcore", "asyncio", "urllib3", "openai"]
def state():
    real = lambda log: sum(not isinstance(handler, logging.NullHandler) for handler in log.handlers)
    loggers = [(log.level, real(log), len(log.filters)) for log in map(logging.getLogger, names)]
    return [dict(os.environ), loggers, repr(signal.getsignal(signal.SIGINT)), gc.get_threshold(), os.getcwd()]
before = state()
import calibrator
judges = {[served(server, "a"), served(server, "b") | {"model": "hosted_vllm/judge-b"}]!r}  # one on each route
calibrator.Project.create("p", {scenarios.rubric()!r}, [f"Essay {{n}}" for n in range(30)], judges).run()
print(json.dumps([before, state()]))
"""
    before, after = json.loads(subprocess.check_output([sys.executable, "-c", program], stderr=subprocess.DEVNULL))
    assert after == before
    assert len(server.calls) == 60


@pytest.mark.parametrize("blank", ["", " ", None, float("nan")])
def test_an_empty_text_never_shifts_the_later_samples_numbers(blank):
    for samples in (["Essay 1", blank, "Essay 3"], pd.DataFrame({"text": ["Essay 1", blank, "Essay 3"]})):
        with pytest.raises(calibrator.CalibratorError, match="Sample 2 has no text"):
            calibrator.score(scenarios.rubric(), samples, exact)


def test_a_column_of_sample_ids_is_kept():
    samples = pd.DataFrame({"sample_id": [3, 1], "text": ["Essay 3", "Essay 1"]})
    ratings = calibrator.score(scenarios.rubric(), samples, exact)
    assert ratings[["sample_id", "score"]].values.tolist() == [["3", 4], ["1", 2]]


@pytest.mark.parametrize(
    "holding",
    [
        lambda n: {n},
        lambda n: re.compile(str(n)),
        lambda n: np.array([n]),
        np.int64,
        lambda n: SimpleNamespace(n=n),
        lambda n: pd.Series([n], dtype=object),
        make_dataclass("Held", ["n"], slots=True),
        lambda n: type(f"Level{n}", (), {"LEVEL": n}),
    ],
)
def test_a_function_whose_data_changed_is_asked_again(holding):
    def given(held):
        def judge(text, dimension):
            return 4 if "4" in str(held).replace("64", "") else 2

        return calibrator.score(scenarios.rubric(), ["x"], [judge])["score"].item()

    assert [given(holding(2)), given(holding(4))] == [2, 4]


def test_a_function_judges_statement_by_statement():
    def judge(text, dimension):
        return 0 if "Mars" in text.partition("Statement: ")[2] else 10

    dimension = {"name": "true", "definition": "True?", "levels": "verdicts", "statements": "text", "temperature": 0.1}
    texts = ["Paris is in France. Rome is on Mars.", "Paris is in France. Rome is in Italy."]
    assert calibrator.score({"name": "r", "dimensions": [dimension]}, texts, [judge])["score"].tolist() == [0, 10]


def test_pandas_own_ways_with_missing_values_are_understood():
    comparisons = pd.DataFrame({"a": [1, 1, 1], "b": [2, 2, 2], "winner": [1, None, 1]})
    with pytest.warns(UserWarning, match="Skipped 1|Undefeated|Winless|never lost"):
        assert calibrator.rank(comparisons)["id"].tolist() == ["1", "2"]
    ratings = pd.DataFrame({"sample_id": ["x", "y"], "rater": "a", "dimension": "clarity", "score": [4, None]})
    totals = calibrator.grade(scenarios.rubric(), ratings.astype({"score": "Int64"}))["total"]
    assert totals.fillna(-1).tolist() == [4, -1]


@pytest.mark.parametrize(
    "call",
    [
        lambda: calibrator.rank([("a", "b", "a")]),
        lambda: calibrator.analyze({"a": [1]}),
        lambda: calibrator.score(scenarios.rubric(), {"x": "Essay 1"}, exact),
        lambda: calibrator.grade(scenarios.rubric(), "ratings.csv"),
        lambda: calibrator.score(scenarios.rubric(), ["Essay \ud800"], exact),
    ],
)
def test_input_of_another_kind_gets_our_own_error(call):
    with pytest.raises(calibrator.CalibratorError):
        call()


@pytest.mark.filterwarnings("ignore:With ")
def test_a_project_of_functions_scores_plain_texts_and_is_checked():
    def again(text, dimension):
        return exact(text, dimension)

    samples = SAMPLES.reset_index().rename(columns={"id": "code", "text": "essay"})
    project = calibrator.Project.create("p", scenarios.rubric(), samples, [exact, again], id="code", text=["essay"])
    project.run()
    assert project.score(["Essay 3"])["score"].tolist() == [4, 4]
    assert project.check().status == "steady"

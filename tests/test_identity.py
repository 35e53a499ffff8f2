"""One model is never two judges, and one judge is never two models."""

import json

import pytest

from calibrator import Project
from calibrator.core.spending import total
from calibrator.providers.identity import is_same_model
from calibrator.workbench import Workbench
from tests import scenarios
from tests.loopback import Completion, Failure
from tests.scenarios import calibrator, essay_number, make_project, read_ratings, verdict


def score(project):
    return calibrator("score", project, "--out", project / "out.csv")


def served_as(name, score=3):
    return Completion(json.dumps(verdict(score)), model=name)


@pytest.mark.parametrize(
    "second",
    [
        lambda url: {"max_tokens": 999},
        lambda url: {"revision": "2"},
        lambda url: {"temperature": 1},
        lambda url: {"api_base": None},
        lambda url: {"api_base": url.replace("127.0.0.1", "localhost")},
        lambda url: {"model": "hosted_vllm/Judge"},
    ],
)
@pytest.mark.parametrize("command", [("run",), ("score", "--out", "out.csv"), ("compare",)])
def test_one_model_at_one_address_is_refused_before_any_call(tmp_path, server, monkeypatch, second, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    one = {"name": "a", "model": "openai/judge", "api_base": server.url}
    make_project(tmp_path, server.url, judges=[one, one | {"name": "b"} | second(server.url)])

    result = calibrator(*command)

    assert (result.exit_code, server.calls) == (1, [])
    assert "are one model" in result.stderr and "replicates" in result.stderr
    assert calibrator("history").exit_code == 0


def test_a_server_that_runs_one_model_under_two_names_is_found_out_by_its_first_replies(tmp_path, server):
    server.answer = lambda call: served_as("/models/small.gguf")
    project = make_project(tmp_path, server.url, proposer="none")
    assert "are one model" in calibrator("run", project).stderr
    assert "are one model" in calibrator("run", project).stderr
    assert len(server.calls) == 2


def test_a_placeholder_for_the_models_name_proves_nothing(tmp_path, server):
    server.answer = lambda call: served_as("tgi")
    assert score(make_project(tmp_path, server.url, count=3)).exit_code == 0


def test_a_changed_model_stops_the_work_and_its_replies_count_under_a_new_revision(tmp_path, server):
    def project(count, **more):
        judges = [{"name": "a", "model": "openai/chat", "api_base": server.url, **more}]
        return make_project(tmp_path, server.url, count=count, judges=judges)

    server.answer = lambda call: served_as("model-2026-01-01", 1)
    score(project(5))
    server.answer = lambda call: served_as("model-2026-06-01", 5)

    stopped = score(project(10))
    assert stopped.exit_code == 1
    assert "model-2026-01-01" in stopped.stderr and 'revision: "model-2026-06-01"' in stopped.stderr
    assert set(Workbench(tmp_path).stored_scores().scores("clarity").ravel()) == {1}
    assert total(Workbench(tmp_path).spend()).calls == len(server.calls) == 6

    assert score(project(10, revision="model-2026-06-01")).exit_code == 0
    assert {row["score"] for row in read_ratings(tmp_path / "out.csv")} == {"5"}
    assert len(server.calls) == 5 + 10


def test_a_gateway_may_spell_one_model_in_several_ways(tmp_path, server):
    names = ["gpt-4o", "openai/gpt-4o", "GPT-4o-2024-08-06"]
    server.answer = lambda call: served_as(names[essay_number(call) % 3])
    project = make_project(tmp_path, server.url, count=9, judges=[{"model": "openai/chat", "api_base": server.url}])
    assert score(project).exit_code == 0


@pytest.mark.parametrize(
    ("a", "b", "same"),
    [
        ("claude-3.5-sonnet", "us.anthropic.claude-3-5-sonnet-20241022-v2:0", True),
        ("claude-3-5-sonnet@20241022", "claude-3-5-sonnet-20241022", True),
        ("models/gemini-2.0-flash-001", "gemini-2.0-flash", True),
        ("llama3:latest", "llama3", True),
        ("Meta-Llama-3.1-8B-Instruct", "meta-llama/llama-3.1-8b-instruct", True),
        ("/models/qwen3-4b.gguf", "qwen3-4b", True),
        ("gpt-4o-2024-08-06", "gpt-4o-2024-11-20", False),
        ("gpt-4o", "gpt-4o-mini", False),
        ("llama3:8b", "llama3:70b", False),
        ("qwen2.5-7b", "qwen3.5-7b", False),
        ("judge-v1", "judge-v2", False),
        ("/runs/first/model.gguf", "/runs/second/model.gguf", False),
    ],
)
def test_spellings(a, b, same):
    assert is_same_model(a, b) == is_same_model(b, a) == same


def test_the_report_gives_what_was_really_sent_and_served(tmp_path, server):
    def answer(call):
        if call.model == "judge-b" and "temperature" in call.body:
            return Failure(400, "Unsupported parameter: temperature")
        return served_as(f"{call.model}-0613", scenarios.truth(essay_number(call)))

    def by_length(text, dimension):
        return len(text) % 5 + 1

    server.answer = answer
    judges = [{"name": n, "model": f"openai/judge-{n}", "api_base": server.url} for n in "ab"]
    texts = [f"Essay {n}" for n in range(4)]
    project = Project.create(tmp_path / "p", scenarios.rubric(), texts, [*judges, by_length])
    project.score()
    project.report(tmp_path / "report.html")

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    a, b, function = page.partition("scored independently by ")[2].replace("&#39;", "'").split("; ")[:3]
    assert "served as judge-a-0613, asked on 20" in a and a.endswith("temperature 0)")
    assert b.endswith("the provider's default temperature)")
    assert function.startswith("by_length (a Python function)")

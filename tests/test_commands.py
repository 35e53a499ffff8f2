"""Making projects, versions, and errors, through the command line."""

import json
import sqlite3
import subprocess
import sys

import pytest
from filelock import FileLock

from calibrator.core.diff import Change
from calibrator.core.rubric import Rubric
from calibrator.files.settings import load_settings
from calibrator.files.yaml import dump_yaml, load_model, parse_model
from calibrator.workbench import Workbench
from calibrator.workbench.starters import starters
from tests import scenarios
from tests.scenarios import CLEAR, calibrator, calibrator_json, make_project, read_ratings

NOWHERE = "http://127.0.0.1:9/v1"


@pytest.mark.parametrize("starter", starters())
def test_init_picks_two_families_from_the_keys_it_finds(tmp_path, monkeypatch, starter):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-secret")
    (tmp_path / ".env").write_text("GEMINI_API_KEY=another-secret\n")

    assert calibrator("init", tmp_path, "--starter", starter).exit_code == 0

    workbench = Workbench(tmp_path)
    assert [judge.provider for judge in workbench.settings.judges] == ["anthropic", "gemini"]
    assert workbench._project.samples[0].attributes
    assert "secret" not in (tmp_path / "calibrator.yaml").read_text()


def test_init_without_keys_says_how_to_add_judges_and_so_does_run(tmp_path):
    assert "OPENAI_API_KEY" in calibrator("init", tmp_path).stdout
    result = calibrator("run", tmp_path)
    assert result.exit_code == 1
    assert "Add two" in result.stderr
    assert "Add two" in calibrator("draft", tmp_path, "--about", "Tone", "--out", tmp_path / "new.yaml").stderr


def test_a_path_beside_the_project_is_led_to_it(tmp_path):
    project = make_project(tmp_path / "replication", NOWHERE, 5)
    (tmp_path / "replication.zip").touch()
    assert "Unpack it" in calibrator("reproduce", tmp_path / "replication.zip").stderr
    assert f"Did you mean {project}?" in calibrator("reproduce", tmp_path).stderr
    assert "Name the folder that holds" in calibrator("run", project / "calibrator.yaml").stderr
    assert "calibrator init" in calibrator("run", tmp_path / "none").stderr


def test_init_takes_the_users_files_and_overwrites_nothing(tmp_path):
    (tmp_path / "jobs.csv").write_text("code;title;duties;sector\n007;Baker;Bakes.;food\n")
    options = ["--samples", tmp_path / "jobs.csv", "--text", "title", "--text", "duties", "--judge", "openai/x"]
    calibrator("init", tmp_path / "p", *options)

    [sample] = Workbench(tmp_path / "p")._project.samples
    assert (sample.id, sample.text, sample.attributes) == ("007", "title: Baker\nduties: Bakes.", {"sector": "food"})
    assert calibrator("init", tmp_path / "p").exit_code == 1
    assert load_settings(tmp_path / "p").samples.id == "code"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"stop": {"max_madd": 1}}, "max_mad"),
        ({"judges": ["gpt-4o", "openai/x"]}, "names no provider"),
        ({"judges": [{"name": n, "model": "openai/x"} for n in "ab"]}, "are one model"),
        ({"judges": ["openai/x"]}, "only one"),
        ({"judges": ["openai/qwen3", "openai/glm"]}, "on a server of your own, give its api_base"),
        ({"proposer": "embedded/flan-t5-base"}, "cannot write"),
        ({"samples": "missing.csv"}, "missing.csv does not exist"),
        ({"count": 2}, "split is empty"),
    ],
)
def test_bad_settings_are_named_before_any_call(tmp_path, server, settings, message):
    result = calibrator("run", make_project(tmp_path, server.url, **settings))
    assert (result.exit_code, server.calls) == (1, [])
    assert message in result.stderr


def test_small_projects_and_judges_of_one_family_are_warned_of(tmp_path, server):
    server.answer = scenarios.agreeing
    judges = [{"model": f"openai/{model}", "api_base": server.url} for model in ("qwen3-8b", "qwen3-32b")]
    result = calibrator("run", make_project(tmp_path, server.url, count=40, judges=judges))
    assert "one model family (Qwen)" in result.stderr
    assert "With 40 samples" in result.stderr
    assert "not checked against people" in result.stdout


def edit_by_hand(project, **levels):
    (project / "rubric.yaml").write_text(dump_yaml(scenarios.rubric(**levels)))


def test_hand_edits_history_diff_revert_and_export(tmp_path):
    project = make_project(tmp_path, NOWHERE)
    first = Workbench(project).version().rubric
    edit_by_hand(project, level3="Okay, on the whole.")

    assert "level 3: Okay{+, on the whole+}." in calibrator("diff", project).stdout
    assert calibrator("revert", project, 1).exit_code == 0

    versions = calibrator_json("history", project)[1]["versions"]
    assert [(v["number"], v["parent"], v["origin"]) for v in versions] == [
        (1, None, "file"),
        (2, 1, "file"),
        (3, 2, "revert"),
    ]
    assert parse_model(calibrator("export", project).stdout, Rubric, "") == first
    calibrator("export", project, "--version", 2, "--out", tmp_path / "v2.json")
    assert json.loads((tmp_path / "v2.json").read_text())["dimensions"][0]["levels"]["3"] == "Okay, on the whole."
    assert load_model(tmp_path / "v2.json", Rubric) == load_model(project / "rubric.yaml", Rubric)
    assert "no version 9" in calibrator("export", project, "--version", 9).stderr
    assert "never overwritten" in calibrator("export", project, "--out", project / "rubric.yaml").stderr


@pytest.mark.parametrize(("choice", "level3"), [("use", "Okay."), ("ignore", CLEAR)])
def test_a_hand_edit_that_would_drop_approved_edits_needs_a_choice(tmp_path, server, choice, level3):
    server.answer = scenarios.ambiguous
    project = make_project(tmp_path, server.url, count=60)
    calibrator("run", project, "--approve", "auto")
    edit_by_hand(project, level1="Very bad.")

    refused = calibrator("run", project)
    assert refused.exit_code == 1
    assert "clarity level 3" in refused.stderr

    calibrator("run", project, "--rubric-file", choice)
    assert Workbench(project).version().rubric.dimensions[0].levels["3"].description == level3


def test_a_hand_edit_that_keeps_approved_edits_is_taken_without_asking(tmp_path, server):
    server.answer = scenarios.ambiguous
    project = make_project(tmp_path, server.url, count=60)
    calibrator("run", project, "--approve", "auto")
    edit_by_hand(project, level1="Very bad.", level3=CLEAR)

    status, result = calibrator_json("run", project)
    assert (status, result["version"], result["sealed"]["openings"]) == (0, 3, 2)


def test_a_chinese_diff_marks_characters_not_whole_sentences():
    segments = Change("", "", "语言通顺。", "语言非常通顺。").segments()
    assert segments == [("same", "语言"), ("added", "非常"), ("same", "通顺。")]


def test_reasons_stay_text_in_a_spreadsheet_and_a_terminal(tmp_path, server):
    server.answer = lambda call: {"reason": "=1+1", "score": 3}
    project = make_project(tmp_path, server.url, count=1)
    calibrator("score", project, "--out", tmp_path / "out.csv")
    assert read_ratings(tmp_path / "out.csv")[0]["reason"] == "'=1+1"

    edit_by_hand(project, level3="[red]\x1b[2J")
    shown = calibrator("diff", project).stdout
    assert "[red]" in shown
    assert "\x1b" not in shown


def test_score_checks_the_whole_file_and_the_output_before_paying(tmp_path, server):
    project = make_project(tmp_path, server.url)
    (tmp_path / "new.csv").write_text("id,text\n1,Essay 1\n1,Essay 2\n")
    assert (
        "row 3" in calibrator("score", project, "--samples", tmp_path / "new.csv", "--out", tmp_path / "o.csv").stderr
    )
    assert calibrator("score", project, "--out", tmp_path / "o.docx").exit_code == 1
    assert calibrator("score", project, "--out", tmp_path / "samples.csv").exit_code == 1
    assert server.calls == []


@pytest.mark.parametrize(
    "command",
    [
        "analyze marks.csv --rubric grid.csv --out grid.csv",
        "summarize marks.csv --rubric grid.csv --out grid.csv",
        "summarize marks.csv --out marks.csv",
        "rank pairs.csv --out pairs.csv",
        "people p --import marks.csv --dry-run --out marks.csv",
        "people p --out p/corpus.csv",
    ],
)
def test_no_command_writes_over_a_file_that_it_reads(tmp_path, monkeypatch, command):
    make_project(tmp_path / "p", "http://127.0.0.1:9/v1", 20)
    monkeypatch.chdir(tmp_path)
    novelty = {"name": "fresh", "metric": "novelty", "corpus": "corpus.csv"}
    files = {
        "grid.csv": "Dimension,1,2,3,4,5\nclarity,Lost.,Hard.,Fair.,Easy.,Plain.\n",
        "marks.csv": "sample_id,rater,dimension,score\n000,ann,clarity,2\n000,bo,clarity,3\n",
        "pairs.csv": "a,b,winner\nx,y,a\n",
        "p/corpus.csv": "text\nAn older essay.\nAnother one.\n",
        "p/rubric.yaml": dump_yaml(scenarios.rubric() | {"computed": [novelty]}),
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert "never overwritten" in calibrator(*command.split()).stderr
    assert {name: (tmp_path / name).read_text() for name in files} == files


def test_a_second_writer_is_refused_while_readers_go_on(tmp_path):
    project = make_project(tmp_path, NOWHERE)
    calibrator("history", project)
    with FileLock(project / ".calibrator" / "lock"):
        assert "Another process" in calibrator("run", project).stderr
        assert calibrator("export", project).exit_code == 0


def test_a_store_from_a_newer_release_is_refused(tmp_path):
    project = make_project(tmp_path, NOWHERE)
    calibrator("history", project)
    sqlite3.connect(project / ".calibrator" / "store.db").execute("PRAGMA user_version = 99").connection.close()
    assert "newer Calibrator" in calibrator("history", project).stderr


def test_help_imports_nothing_heavy():
    code = "import sys, calibrator.cli; print({'numpy', 'pydantic', 'litellm', 'rich'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.real_models
def test_the_demo_meets_the_thresholds_on_the_real_embedded_models(tmp_path):
    result = calibrator_json("demo", tmp_path)[1]

    assert result["status"] == "converged"
    assert list(result["sealed"]["gains"]) == ["satisfaction"]
    assert result["sealed"]["gains"]["satisfaction"]["low"] > 0


def test_init_keeps_keys_out_of_git_where_the_folder_has_rules_of_its_own(tmp_path):
    (tmp_path / ".gitignore").write_text("*.log")
    calibrator("init", tmp_path)
    assert (tmp_path / ".gitignore").read_text().splitlines() == ["*.log", ".env"]


def test_changing_settings_keeps_the_owners_comments(tmp_path):
    settings = make_project(tmp_path, NOWHERE) / "calibrator.yaml"
    settings.write_text(f"# For the spring essays.\nseed: 3  # as last year\n{settings.read_text()}")

    for replicates in (2, 3):
        Workbench(tmp_path).change_settings(replicates=replicates)

    assert settings.read_text().startswith("# For the spring essays.\nseed: 3  # as last year\n")
    assert (load_settings(tmp_path).seed, load_settings(tmp_path).replicates) == (3, 3)


def test_too_few_groups_for_any_trial_are_named_before_the_scoring(tmp_path, server):
    server.answer = scenarios.agreeing
    project = make_project(tmp_path, server.url, count=60, samples={"path": "samples.csv", "group": "topic"})
    assert "check samples count as only 1," in calibrator("run", project).stderr

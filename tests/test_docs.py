"""Runs the examples in the README and docs/, page by page, against loopback judges."""

import importlib.util
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest
import yaml

from calibrator.core.rubric import Rubric
from calibrator.core.settings import Settings
from calibrator.files.yaml import parse_model, validate
from calibrator.workbench.starters import starters
from tests import scenarios
from tests.batch_service import BatchServer
from tests.scenarios import calibrator, calibrator_json

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.S | re.M)
# Setting up is what runs these tests; the app and the demo have tests of their own.
TESTED_ELSEWHERE = ("make ", ". .venv", "pip install", "calibrator ui", "calibrator demo", "python -m benchmarks")
# Only their links are checked. Any other page fails unless it has an example that runs.
WITHOUT_EXAMPLES = ("app.md", "architecture.md", "benchmarks.md", "method.md", "people.md")


def any_answer(call):
    """A reply that fits whatever schema was sent, and follows the length of the sample."""
    schema = call.body.get("response_format", {}).get("json_schema", {}).get("schema", {"type": "string"})

    if "You draft a scoring rubric" in call.system:
        levels = [{"level": "fail", "description": "Never again."}, {"level": "pass", "description": "Gladly."}]
        return {"dimensions": [{"name": "loyalty", "levels": levels}]}

    def filled(part):
        part = schema["$defs"][part["$ref"].rsplit("/", 1)[1]] if "$ref" in part else part
        if "enum" in part:
            return part["enum"][len(call.user) % len(part["enum"])]
        if part["type"] == "object":
            return {key: filled(inner) for key, inner in part["properties"].items()}
        return {"array": [], "string": "Because.", "number": 0.8, "integer": 1}[part["type"]]

    return filled(schema)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    """The files and keys that the pages assume."""
    server = BatchServer(any_answer)
    monkeypatch.chdir(tmp_path)
    for provider in ("OPENAI", "DEEPSEEK"):
        monkeypatch.setenv(f"{provider}_API_KEY", "sk-for-the-docs")
        monkeypatch.setenv(f"{provider}_API_BASE", server.url)
    shutil.copy(starters()["reviews"].rubric, "rubric.yaml")
    rows = Path(starters()["reviews"].samples.path).read_text(encoding="utf-8").splitlines(keepends=True)
    Path("samples.csv").write_text("".join(rows[:41]), encoding="utf-8")
    Path("all.csv").write_text("".join([rows[0], *rows[41:51]]), encoding="utf-8")
    raters = ("gpt", "claude", "rater1", "rater2")
    ratings = [f"r{n:03},{r},satisfaction,{1 + (n + i // 3) % 5}" for n in range(1, 41) for i, r in enumerate(raters)]
    Path("ratings.csv").write_text("\n".join(["sample_id,rater,dimension,score", *ratings]))
    yield server
    server.stop()


def check_yaml(text):
    """A whole file, or some keys of one."""
    fields = yaml.safe_load(text)
    if "dimensions" in fields:
        return parse_model(text, Rubric, "the page")
    if fields.keys() <= Rubric.model_fields.keys():
        return validate(scenarios.rubric() | fields, Rubric, "the page")
    return validate({"rubric": "r", "samples": "s", "judges": ["openai/a"]} | fields, Settings, "the page")


def run_command(line, server):
    words = shlex.split(line, comments=True)
    assert words[0] == "calibrator", line
    if words[1] != "init" and "my-project" in words and not Path("my-project").exists():
        make_my_project()
    result = calibrator(*words[1:])
    assert result.exit_code in (0, 3, 4), f"{line}\n{result.stderr}"
    server.finish()


def make_my_project():
    calibrator("init", "my-project", "--rubric", "rubric.yaml", "--samples", "samples.csv")
    assert calibrator_json("run", "my-project", "--approve", "auto")[1]["sealed"]


def examples_in(text):
    """What can be run through Calibrator: each command, and each block of Python or YAML."""
    examples = []
    for language, block in BLOCK.findall(text):
        assert language in ("sh", "python", "yaml", "text"), f"say what language this is:\n{block}"
        if language == "sh":
            lines = [line for line in block.splitlines() if line and not line.startswith(TESTED_ELSEWHERE)]
            examples += [(language, line) for line in lines]
        elif language != "text":
            examples.append((language, block))
    return examples


def run_examples(text, server):
    examples, namespace = examples_in(text), {}
    assert examples, "the page has no example to run"
    for language, example in examples:
        if language == "yaml":
            check_yaml(example)
        elif language == "sh":
            run_command(example, server)
        else:
            if "my-project" in example and not Path("my-project").exists():
                make_my_project()
            exec(example, namespace)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("page", [p for p in PAGES if p.name not in WITHOUT_EXAMPLES], ids=lambda page: page.name)
def test_every_example_runs(page, desk):
    run_examples(page.read_text(encoding="utf-8"), desk)


@pytest.mark.parametrize("text", ["Prose alone.", "```text\ncalibrator run\n```", "```sh\nmake demo\n```"])
def test_a_page_that_runs_nothing_does_not_pass(text):
    with pytest.raises(AssertionError, match="no example to run"):
        run_examples(text, server=None)


@pytest.mark.parametrize("name", WITHOUT_EXAMPLES)
def test_no_example_hides_on_a_page_that_is_not_run(name):
    assert examples_in((ROOT / "docs" / name).read_text(encoding="utf-8")) == []


def leads_somewhere(link, page):
    path, _, anchor = link.partition("#")
    target = page.parent / path if path else page
    if not (anchor and target.exists()):
        return target.exists()
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", target.read_text(encoding="utf-8")), re.M)
    return anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_benchmark_commands_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    links = re.findall(r"\]\((?!https?:)([^)]+)", BLOCK.sub("", text))
    assert [link for link in links if not leads_somewhere(link, page)] == []
    assert [
        name for name in re.findall(r"python -m (benchmarks[\w.]*\w)", text) if not importlib.util.find_spec(name)
    ] == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []


def test_the_architecture_page_shows_the_layers_that_lint_checks():
    [_, *checked] = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"][0][
        "layers"
    ]
    shown = re.findall(r"^\| (`[a-z`, ]+`) \|", (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8"), re.M)
    assert [row.replace("`", "").replace(", ", " | ") for row in shown] == checked

"""The real tools load our exports and score a sample. docs/rubrics.md says how to install them."""

import json
import os
import re
import subprocess
from pathlib import Path

import pytest

from calibrator.files.yaml import dump_yaml
from tests.scenarios import calibrator, make_project

TOOLS = os.environ.get("CALIBRATOR_PEERS")
pytestmark = [pytest.mark.peers, pytest.mark.skipif(not TOOLS, reason="CALIBRATOR_PEERS names no folder of tools")]

AWKWARD = """{a} {0} {{ 7*7 }} {{ env.HOME }} {% endraw %} {# b #} {{{ }}} "c" 'd' \"\"\" \\n $e %s <f> & *g* 中文"""
INSTRUCTIONS = f"file://missing.txt {AWKWARD}"
DEFINITION = f"Is it clear? {AWKWARD}"
LEVELS = {score: f"Level-{score} {AWKWARD}" for score in range(1, 6)}
ANCHOR = f"An example {AWKWARD}"
SAMPLE = "The tide came in."

QUIET = {
    "DO_NOT_TRACK": "1",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
    "DEEPEVAL_TELEMETRY_OPT_OUT": "1",
    "DEEPEVAL_UPDATE_WARNING_OPT_IN": "0",
    "ERROR_REPORTING": "0",
    "PROMPTFOO_DISABLE_TELEMETRY": "1",
    "PROMPTFOO_DISABLE_UPDATE": "1",
    "PROMPTFOO_DISABLE_SHARING": "1",
    "PROMPTFOO_DISABLE_REMOTE_GENERATION": "1",
}

# With telemetry off, promptfoo still posts one event to say so.
LOOPBACK_ONLY = """
const realFetch = globalThis.fetch;
globalThis.fetch = async (target, options) => {
  const { hostname } = new URL(target.url ?? target);
  if (hostname === "127.0.0.1") return realFetch(target, options);
  require("fs").appendFileSync("refused.txt", hostname + "\\n");
  throw new Error("Only loopback is allowed");
};
"""

AUTORUBRIC = """
import asyncio, sys
from autorubric import LLMConfig, Rubric
from autorubric.graders import CriterionGrader, JudgeSpec
judge = JudgeSpec(LLMConfig(model="openai/judge", api_base=sys.argv[1], api_key="none"), "judge")
grader = CriterionGrader(judges=[judge], shuffle_options=False)
print(asyncio.run(Rubric.from_file("exported.yaml").grade(sys.argv[2], grader)).score)
"""

DEEPEVAL = """
import sys
from deepeval.models import OpenAIModel
from deepeval.test_case import LLMTestCase
from exported import metrics
model = OpenAIModel("judge", base_url=sys.argv[1], api_key="none", cost_per_input_token=0, cost_per_output_token=0)
[metric] = metrics(model)
metric.measure(LLMTestCase(input="Write.", actual_output=sys.argv[2]), _show_indicator=False)
print(metric.score)
"""

INSPECT = """
import sys
from inspect_ai import Task, eval
from inspect_ai.dataset import Sample
from inspect_ai.model import ModelOutput, get_model
from inspect_ai.solver import solver
from exported import scorers

@solver
def written():
    async def solve(state, generate):
        state.output = ModelOutput.from_content("none", sys.argv[2])
        return state
    return solve

judge = get_model("openai-api/loopback/judge", base_url=sys.argv[1], api_key="none")
[log] = eval(Task([Sample("Write.")], solver=written(), scorer=scorers(judge)), model=None, display="none")
assert log.status == "success", log.error
print(log.results.scores[0].metrics["mean"].value)
"""


def export(folder, server, format_, name):
    project = make_project(folder / "project", server.url)
    dimension = {"name": "clarity {x}", "definition": DEFINITION, "levels": LEVELS}
    dimension["anchors"] = [{"score": 2, "text": ANCHOR}]
    rubric = {"name": "awkward", "instructions": INSTRUCTIONS, "dimensions": [dimension]}
    (project / "rubric.yaml").write_text(dump_yaml(rubric), encoding="utf-8")
    assert calibrator("export", project, "--format", format_, "--out", folder / name).exit_code == 0


def run(folder, *command):
    environment = {"PATH": os.environ["PATH"], "HOME": str(folder), **QUIET}
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=240)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def assert_verbatim(server):
    [call] = server.calls
    contents = [message["content"] for message in call.body["messages"]]
    prompt = "\n".join(c if isinstance(c, str) else "".join(part["text"] for part in c) for c in contents)
    for text in (INSTRUCTIONS, DEFINITION, *LEVELS.values(), ANCHOR, SAMPLE):
        assert text in prompt
    return prompt


@pytest.mark.parametrize(
    ("tool", "name", "script", "reply", "score"),
    [
        ("autorubric", "exported.yaml", AUTORUBRIC, {"selected_option": 4, "explanation": "Clear."}, 0.75),
        ("deepeval", "exported.py", DEEPEVAL, {"score": 4, "reason": "Clear."}, 0.75),
        ("inspect", "exported.py", INSPECT, "Clear.\nGRADE: 4", 4),
    ],
    ids=["autorubric", "deepeval", "inspect"],
)
def test_a_python_tool_scores_with_the_export(tmp_path, server, tool, name, script, reply, score):
    server.answer = lambda call: reply
    export(tmp_path, server, tool, name)
    printed = run(tmp_path, Path(TOOLS, f"v-{tool}/bin/python"), "-c", script, server.url, SAMPLE)
    assert float(printed.split()[-1]) == score
    assert_verbatim(server)


def test_promptfoo_scores_with_the_export(tmp_path, server):
    server.answer = lambda call: {"reason": "Clear.", "pass": True, "score": 0.75}
    export(tmp_path, server, "promptfoo", "exported.yaml")
    judge = {"id": "openai:chat:judge", "config": {"apiBaseUrl": server.url, "apiKey": "none"}}
    config = {"prompts": [SAMPLE], "providers": ["echo"], "defaultTest": "file://exported.yaml"}
    (tmp_path / "promptfooconfig.yaml").write_text(dump_yaml({**config, "tests": [{"options": {"provider": judge}}]}))
    promptfoo = Path(TOOLS, "v-promptfoo/node_modules/.bin/promptfoo")
    (tmp_path / "guard.cjs").write_text(LOOPBACK_ONLY)
    run(
        tmp_path,
        "node",
        "--require",
        "./guard.cjs",
        promptfoo,
        "eval",
        "--no-cache",
        "--no-share",
        "--output",
        "out.json",
    )
    [result] = json.loads((tmp_path / "out.json").read_text())["results"]["results"]
    assert result["namedScores"] == {"clarity _x_": 0.75}
    assert re.search(r"0\.75 for level 4", assert_verbatim(server))

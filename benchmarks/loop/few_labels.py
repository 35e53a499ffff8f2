"""A pass/fail judge, a few labels by people, and an edit by its owner that may catch more failures."""

import json
import re
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.loop.models import Agreeing
from calibrator.core.request import Reply, Request
from calibrator.files.yaml import dump_yaml
from calibrator.workbench import Workbench

LABELS, FAILING, CAUGHT, FALSE_ALARMS = 60, 0.3, 0.55, 0.05
EDIT = "Check each claim."


class _Judge:
    """The edit draws every error anew, so an idle one changes many scores."""

    concurrency = 1

    def __init__(self, random: np.random.Generator, fails: np.ndarray, caught: float) -> None:
        self._flags = [random.random(LABELS) < np.where(fails, rate, FALSE_ALARMS) for rate in (CAUGHT, caught)]

    async def complete(self, request: Request) -> Reply:
        flagged = self._flags[EDIT in request.frame.system][int(re.findall(r"Log (\d+)", request.message)[0])]
        return Reply(json.dumps({"reason": "", "score": int(not flagged)}), "stop")


def verdict(seed: int, caught: float) -> str:
    random = np.random.default_rng(seed)
    fails = random.random(LABELS) < FAILING
    dimension = {"name": "correct", "definition": "Is the answer correct?", "levels": {0: "Fail.", 1: "Pass."}}
    settings = {"rubric": "rubric.yaml", "samples": "samples.csv", "human_ratings": "people.csv", "target": "humans"}
    files = {
        "calibrator.yaml": dump_yaml({**settings, "judges": ["sim/a"], "proposer": "none", "seed": seed}),
        "rubric.yaml": dump_yaml({"name": "logs", "dimensions": [dimension]}),
        "samples.csv": "id,text\n" + "".join(f"{row},Log {row}.\n" for row in range(LABELS)),
        "people.csv": "sample_id,rater,dimension,score\n"
        + "".join(f"{row},owner,correct,{int(not fail)}\n" for row, fail in enumerate(fails)),
    }
    with TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text, encoding="utf-8")
        with closing(Workbench(Path(folder), Agreeing(), backends={"sim/a": _Judge(random, fails, caught)})) as bench:
            bench.read_rubric_file()
            rubric = bench.version(1).rubric
            edited = rubric.with_dimension(rubric.dimension("correct").edited(rules=[EDIT]))
            return bench.try_rubric(edited)["correct"].verdict

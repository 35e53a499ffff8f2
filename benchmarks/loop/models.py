"""The simulated judges and proposer, as backends, and a project that uses them."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.loop.world import FLATTENING, IDLE, MUDDLING, REMEDIES, World
from calibrator.core.listener import Listener
from calibrator.core.request import Reply, Request
from calibrator.core.rubric import Dimension, Rubric
from calibrator.files.yaml import dump_yaml
from calibrator.judging.prompts import fence, system_prompt
from calibrator.providers.backend import Backend
from calibrator.stats.arrays import Floats
from calibrator.workbench import Workbench

NAME = "argument"
LEVELS = {
    1: "There is no clear claim, or nothing supports it.",
    2: "There is a claim, but its support is weak.",
    3: "The claim has some support, with gaps.",
    4: "The claim is mostly well supported.",
    5: "The claim is fully and convincingly supported.",
}
RUBRIC = Rubric.model_validate(
    {
        "name": "essay",
        "instructions": "Each sample is a short essay by a student.",
        "dimensions": [{"name": NAME, "definition": "How well does the essay argue its case?", "levels": LEVELS}],
    }
)
FIRST = RUBRIC.dimension(NAME)
JUDGES = ("sim/a", "sim/b")
MIXED = (*REMEDIES, IDLE, IDLE, IDLE, FLATTENING, MUDDLING, MUDDLING)
"""A third good, a third idle and a third harmful."""
CHARACTERS_PER_TOKEN = 4

_REASON = "The essay makes its claim and gives some reasons, which fits the description of this level best."


class Agreeing(Listener):
    """Simulated tokens cost nothing."""

    def agrees(self, warning: str) -> bool:
        return True


def prompt_of(dimension: Dimension) -> str:
    return system_prompt(RUBRIC, [dimension], joint=False)


def with_sentence(dimension: Dimension, sentence: str) -> Dimension:
    level = dimension.levels["3"]
    longer = level.model_copy(update={"description": f"{level.description} {sentence}"})
    return dimension.edited(levels=dimension.levels | {"3": longer})


def _reply(system: str, message: str, content: str) -> Reply:
    return Reply(
        content,
        "stop",
        prompt_tokens=(len(system) + len(message)) // CHARACTERS_PER_TOKEN,
        completion_tokens=len(content) // CHARACTERS_PER_TOKEN,
    )


class Judges:
    """Both judges, and the tokens that they have used."""

    concurrency = 1

    def __init__(self, world: World) -> None:
        self.tokens = 0
        self._scores = cache(world.scores)
        self._texts = [row["text"] for row in world.rows()]
        self._paid: set[tuple[str, int]] = set()

    async def complete(self, request: Request) -> Reply:
        judge, row = JUDGES.index(request.frame.judge.model), int(re.findall(r"Essay (\d+)", request.message)[0])
        return self._answer(judge, request.frame.system, row, request.replicate)

    def rate(self, dimension: Dimension, rows: Sequence[int]) -> Floats:
        """For the other methods: the same prompts at the same price, and no charge for a repeat."""
        prompt = prompt_of(dimension)
        for row in rows:
            if (prompt, row) not in self._paid:
                self._paid.add((prompt, row))
                for judge in range(len(JUDGES)):
                    self._answer(judge, prompt, row, 0)
        return self._scores(prompt, 0)[list(rows)]

    def _answer(self, judge: int, prompt: str, row: int, replicate: int) -> Reply:
        score = int(self._scores(prompt, replicate)[row, judge])
        reply = _reply(prompt, fence(self._texts[row]), f'{{"reason": "{_REASON}", "score": {score}}}')
        self.tokens += (reply.prompt_tokens or 0) + (reply.completion_tokens or 0)
        return reply


class Proposer:
    """Draws edits blindly, so every method is offered the same ones in the same order."""

    concurrency = 1

    def __init__(self, world: World, offer: Sequence[str] = MIXED) -> None:
        self._random, self._offer, self._written = world.random("proposer"), offer, 0

    def sentence(self) -> str:
        """Numbered, because no two real edits are worded alike."""
        self._written += 1
        return f"{self._random.choice(self._offer)} (Note {self._written}.)"

    async def complete(self, request: Request) -> Reply:
        answer: dict[str, object]
        if count := re.search(r"Write (\d+) edit", request.frame.system):
            current = re.findall(r"^3: (.*)$", request.message, re.MULTILINE)[0]
            levels = [{"level": "3", "description": f"{current} {self.sentence()}"} for _ in range(int(count[1]))]
            answer = {"rewordings": [{"why": "Level 3 is vague.", "levels": [level]} for level in levels]}
        else:
            anchor = {"kind": "positive", "score": 3, "text": "One claim, one reason.", "why": self.sentence()}
            answer = {"why": "The judges split on such essays.", "anchors": [anchor]}
        return _reply(request.frame.system, request.message, json.dumps(answer))


@contextmanager
def project(world: World, judges: Judges, offer: Sequence[str] = MIXED, **settings: object) -> Iterator[Workbench]:
    with TemporaryDirectory() as name:
        folder, rows = Path(name), world.rows()
        with (folder / "samples.csv").open("w", newline="", encoding="utf-8") as file:
            writer = csv.DictWriter(file, list(rows[0]))
            writer.writeheader()
            writer.writerows(rows)
        models = {"judges": list(JUDGES), "proposer": "sim/proposer"}
        fields = {"rubric": "rubric.yaml", "samples": "samples.csv", "seed": world.seed, **models, **settings}
        (folder / "calibrator.yaml").write_text(dump_yaml(fields), encoding="utf-8")
        rubric = RUBRIC.model_dump(mode="json", exclude_defaults=True)
        (folder / "rubric.yaml").write_text(dump_yaml(rubric), encoding="utf-8")
        backends: dict[str, Backend] = {**dict.fromkeys(JUDGES, judges), "sim/proposer": Proposer(world, offer)}
        workbench = Workbench(folder, Agreeing(), backends=backends)
        with closing(workbench):
            workbench.read_rubric_file()
            yield workbench

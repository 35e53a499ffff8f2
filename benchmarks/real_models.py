"""The loop with the embedded judges, held against reference ratings that it never sees, and against a placebo edit.

Every figure is from the sealed split. docs/benchmarks.md explains the method and gives the results.
"""

import argparse
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from calibrator.core.rubric import Level, Rubric
from calibrator.core.sample import SampleSource
from calibrator.core.settings import SETTINGS_FILE, Stop
from calibrator.core.spending import SCORING
from calibrator.files.yaml import dump_yaml, load_model
from calibrator.judging.panel import Assignment
from calibrator.providers.families import EMBEDDED_JUDGES
from calibrator.stats.agreement import measure_agreement
from calibrator.stats.gain import paired_gain
from calibrator.workbench import Workbench
from calibrator.workbench.starters import BUNDLED, Starter, create_project

SEEDS = range(5)
ROUNDS = 1
MAX_SAMPLES = 200
COLUMNS = ("Seed", "Edit", "Trial", "n", "Judges' CCC", "Gain [95% interval]", "Reference: Spearman", "Reference: CCC")


@dataclass(frozen=True)
class Case:
    starter: str
    dimension: str
    samples: pd.DataFrame
    text_columns: tuple[str, ...]
    reference: dict[str, float]
    same_scale: bool
    """Whether the reference is on the rubric's scale. CCC against it means nothing otherwise."""
    placebo_definition: str
    placebo_levels: tuple[str, ...]

    def rubric(self) -> Rubric:
        whole = load_model(Starter(self.starter).rubric, Rubric)
        return whole.model_copy(update={"dimensions": (whole.dimension(self.dimension),)})

    def placebo(self) -> Rubric:
        """The same meaning and level names in other words."""
        rubric = self.rubric()
        dimension = rubric.dimension(self.dimension)
        levels = {
            label: Level(name=level.name, description=description)
            for (label, level), description in zip(dimension.levels.items(), self.placebo_levels, strict=True)
        }
        return rubric.with_dimension(dimension.edited(definition=self.placebo_definition, levels=levels))


def reviews() -> Case:
    return Case(
        starter="reviews",
        dimension="satisfaction",
        samples=pd.read_csv(BUNDLED / "samples" / "reviews.csv"),
        text_columns=("text",),
        reference=read_reference(BUNDLED / "samples" / "reviews-labels.csv", "model-labelled", "satisfaction"),
        same_scale=True,
        placebo_definition="How content is the buyer?",
        placebo_levels=("Really low.", "On the low side.", "Moderate.", "On the high side.", "Really high."),
    )


def occupations(data: Path) -> Case:
    return Case(
        starter="occupations",
        dimension="type_of_work",
        samples=pd.read_csv(data / "samples.csv", usecols=["id", "title", "text", "major_group"]),
        text_columns=("title", "text"),
        # Nobody rated desk work itself. The share of a job's tasks that language software could speed up is nearest.
        reference=read_reference(data / "ratings.csv", "human", "exposure_gamma"),
        same_scale=False,
        placebo_definition="Does this job consist of physical work or of computer work at a desk?",
        placebo_levels=(
            "Does lifting, building, cleaning or driving.",
            "Uses hands and tools with skill.",
            "Assists people face to face.",
            "Deals with paperwork and phone calls at a desk.",
            "Uses software or data on a screen.",
        ),
    )


def read_reference(path: Path, rater: str, dimension: str) -> dict[str, float]:
    ratings = pd.read_csv(path, usecols=["sample_id", "rater", "dimension", "score"])
    chosen = ratings[(ratings["rater"] == rater) & (ratings["dimension"] == dimension)]
    return dict(zip(chosen["sample_id"], chosen["score"], strict=True))


def open_project(case: Case, seed: int, folder: Path) -> Workbench:
    folder.mkdir()
    rubric, samples = folder / "rubric.yaml", folder / "samples.csv"
    rubric.write_text(dump_yaml(case.rubric().model_dump(exclude_defaults=True)), encoding="utf-8")
    case.samples.sample(min(MAX_SAMPLES, len(case.samples)), random_state=seed).to_csv(samples, index=False)
    source = SampleSource(path=str(samples), text=case.text_columns)
    create_project(folder, rubric, source, EMBEDDED_JUDGES, stop=Stop(max_rounds=ROUNDS))
    with (folder / SETTINGS_FILE).open("a", encoding="utf-8") as settings:
        settings.write(dump_yaml({"seed": seed}))
    return Workbench(folder)


def copy_replies(source: Path, target: Path) -> None:
    """A reply depends on its request alone, so one seed's replies serve the next. Splits and history stay behind."""
    with closing(sqlite3.connect(target)) as connection, connection:
        connection.execute("ATTACH DATABASE ? AS earlier", (str(source),))
        for table in ("frames", "messages", "replies"):
            connection.execute(f"INSERT INTO main.{table} SELECT * FROM earlier.{table}")


def sealed_figures(bench: Workbench, case: Case, edited: Rubric, seed: int) -> list[str]:
    rubrics = (case.rubric(), edited)
    samples = bench._project.splits.of("sealed", *rubrics)
    jobs = [Assignment(rubric, [case.dimension], samples) for rubric in rubrics]
    before, after = (ratings.scores(case.dimension) for ratings in bench._project.panel.rate(jobs, SCORING, "Scoring"))
    gain = paired_gain(before, after, seed=seed)

    reference = np.array([case.reference[sample.id] for sample in samples])
    complete = ~np.isnan(before + after).any(axis=1)
    old, new = (
        measure_agreement(np.column_stack([scores.mean(axis=1), reference])[complete], ["panel", "reference"]).pairs[0]
        for scores in (before, after)
    )
    unchanged = edited == rubrics[0]
    return [
        str(gain.n),
        change(gain.before, gain.after),
        "-" if unchanged else f"{figure(gain.gain, '+')} [{figure(gain.low, '+')}, {figure(gain.high, '+')}]",
        change(old.spearman, new.spearman),
        change(old.ccc, new.ccc) if case.same_scale else "-",
    ]


def figure(value: float | None, sign: str = "") -> str:
    return "undefined" if value is None else f"{value:{sign}.2f}"


def change(before: float | None, after: float | None) -> str:
    return f"{figure(before)} → {figure(after)}"


def rows(case: Case, folder: Path) -> Iterator[list[str]]:
    earlier: Path | None = None
    for seed in SEEDS:
        bench = open_project(case, seed, folder / f"{case.starter}-{seed}")
        if earlier:
            copy_replies(earlier, bench._store._database.path)
        # Tried first and never kept, so that the placebo and the loop start from the same version.
        placebo = bench.try_rubric(case.placebo())[case.dimension]
        run = bench.run("auto")
        verdicts = [proposal.trial.verdict for proposal in bench._project.history.proposals() if proposal.trial]
        final = bench.version(run.version).rubric
        edit = "kept" if final != case.rubric() else "none kept"
        trials = ", ".join(verdicts) or f"none ({run.status})"
        yield [str(seed), f"loop: {edit}", trials, *sealed_figures(bench, case, final, seed)]
        yield [str(seed), "placebo", placebo.verdict, *sealed_figures(bench, case, case.placebo(), seed)]
        earlier = bench._store._database.path
        bench.close()


def print_row(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="the folder of the O*NET occupations")
    data = parser.parse_args().data
    if not all((data / name).is_file() for name in ("samples.csv", "ratings.csv")):
        parser.error(f"{data} must hold samples.csv and ratings.csv. docs/benchmarks.md describes them.")
    with TemporaryDirectory() as folder:
        for case in (reviews(), occupations(data)):
            print(f"\n### {case.starter.capitalize()}: `{case.dimension}`\n")
            print_row(COLUMNS)
            print_row(["---"] * len(COLUMNS))
            for row in rows(case, Path(folder)):
                print_row(row)
    print(f"\n{time.process_time() / 60:.0f} CPU minutes.")


if __name__ == "__main__":
    main()

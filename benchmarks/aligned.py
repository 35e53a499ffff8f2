"""Calibrates large models from their recorded ratings: python -m benchmarks.aligned DATA

A recording cannot answer new wording, so alignment is the only edit that can be tried.
"""

import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import calibrator
from calibrator.core.rubric import Dimension
from calibrator.stats.gain import mean_ccc

SEEDS, CALIBRATING, RATED, FRESH = range(5), 160, 40, 400
JUDGES = {"hanna-stories": ["chatgpt", "beluga"], "llmeval2-zh": ["gpt-4"]}
HEADER = "| Set | Dimension | Runs that aligned | CCC with people | Gap closed | Judges' CCC, with no ratings |"


def dimensions(folder: Path, judges: list[str]) -> Iterator[tuple[str, int, pd.DataFrame]]:
    """Each one's name, its top score, and the samples that all scored within the scale under the first prompt."""
    ratings = pd.read_csv(folder / "ratings.csv", dtype={"sample_id": str, "rubric_version": str})
    if "rubric_version" in ratings:
        ratings = ratings[ratings["rubric_version"].fillna("p1") == "p1"]
    ratings["rater"] = ratings["rater"].str.replace(r"human\d*", "people", regex=True)
    for name, top in pd.read_csv(folder / "dimensions.csv")[["dimension", "max"]].to_numpy():
        table = ratings[ratings["dimension"] == name].pivot_table("score", "sample_id", "rater")[[*judges, "people"]]
        yield name, top, table[((table >= 1) & (table <= top)).all(axis=1)]


def recorded(name: str, scores: dict[str, float]) -> Callable[[str, Dimension], float]:
    def judge(text: str, dimension: Dimension) -> float:
        return scores[text.removeprefix("Sample ")]

    judge.__name__ = name.replace("-", "_")
    return judge


def agreement(table: pd.DataFrame, top: int, rated: int) -> list[float]:
    """On fresh samples, before and after: with people if they rated any, and otherwise between the judges."""
    samples = pd.DataFrame({"id": table.index, "text": "Sample " + table.index})
    judges = [recorded(name, table[name].to_dict()) for name in table.columns[:-1]]
    levels = {score: f"Level {score}." for score in range(1, top + 1)}
    rubric = {"name": "recorded", "dimensions": [{"name": "quality", "definition": "As recorded.", "levels": levels}]}
    settings = {"proposer": "none", "edits": {"max_anchors": 0}, "target": "judges" if len(judges) > 1 else "humans"}
    with TemporaryDirectory() as name:
        if rated:
            people = {"sample_id": table.index, "rater": "people", "dimension": "quality", "score": table["people"]}
            pd.DataFrame(people)[:rated].to_csv(Path(name, "people.csv"), index=False)
            settings["human_ratings"] = "people.csv"
        project = calibrator.Project.create(name, rubric, samples[:CALIBRATING], judges, **settings)
        project.run(approve="auto")
        fresh = project.score(samples[CALIBRATING : CALIBRATING + FRESH])
    sides = [fresh.pivot_table(column, "sample_id", "rater") for column in ("raw_score", "score")]
    if rated:
        sides = [pd.concat([side.mean(axis=1), table["people"]], axis=1, join="inner") for side in sides]
    return [mean_ccc(side.to_numpy(dtype=float)) or 0 for side in sides]


def main(data: Path) -> None:
    print(f"{HEADER}\n|{'---|' * (HEADER.count('|') - 1)}")
    for source, judges in JUDGES.items():
        for name, top, table in dimensions(data / source, judges):
            draws = [table.sample(frac=1, random_state=seed) for seed in SEEDS]
            before, after = np.transpose([agreement(draw, top, RATED) for draw in draws])
            between = np.mean([agreement(draw, top, 0) for draw in draws], axis=0) if len(judges) > 1 else []
            cells = [
                f"{np.sum(before != after)} of {len(SEEDS)}",
                f"{before.mean():.2f} → {after.mean():.2f} ({min(after - before):+.2f} to {max(after - before):+.2f})",
                f"{np.mean((after - before) / (1 - before)):.0%}",
                " → ".join(f"{figure:.2f}" for figure in between),
            ]
            print(f"| {source} | {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

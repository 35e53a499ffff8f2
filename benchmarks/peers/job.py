"""The job that every tool is given. The peers' environments import this, so it uses the standard library alone."""

import csv
import random
import zlib
from collections.abc import Iterable
from pathlib import Path

JUDGES = ("first", "second")
REQUESTS_A_JUDGE = 32
SECONDS_A_REPLY = 0.2

SAMPLES_FILE = "samples.csv"
RATINGS_FILE = "ratings.csv"
COLUMNS = ("sample_id", "dimension", "rater", "score")

INSTRUCTIONS = "Each report tells a manager why a delivery was late."
DEFINITIONS = {
    "cause": "Does the report explain what went wrong?",
    "evidence": "Are its claims backed by records?",
    "timeline": "Can the events be put in order?",
    "remedy": "Would its advice prevent another delay?",
    "tone": "Is it fair to the people involved?",
}
LEVELS = {
    "cause": {
        1: "It states that there was a delay and offers no reason for it.",
        2: "It hints at a reason without tying that reason to the delay.",
        3: "It names the immediate trigger but nothing that lay behind it.",
        4: "It traces the trigger back to a fault in the usual routine.",
        5: "It traces the whole chain and rules out the other likely explanations.",
    },
    "evidence": {
        1: "Nothing is offered in support, or the records contradict the claims.",
        2: "The main claims rest on hearsay or on the writer's memory.",
        3: "Some claims cite a record, while an important one does not.",
        4: "All important claims cite a record that could be looked up.",
        5: "Each claim cites a record, and gaps in the records are admitted.",
    },
    "timeline": {
        1: "Events come with no times, and their sequence cannot be recovered.",
        2: "A few times appear, but they conflict or leave long gaps.",
        3: "The sequence can be worked out after a second careful reading.",
        4: "Events are told in sequence, and most of them carry a time.",
        5: "All events carry a time, so each lost hour is accounted for.",
    },
    "remedy": {
        1: "It recommends nothing, or something that would make delays more likely.",
        2: "It asks for more care without saying what anyone should do.",
        3: "It recommends a concrete step that covers part of the fault.",
        4: "It recommends steps that cover the fault and says who acts.",
        5: "It gives steps, owners, dates and a way to check the result.",
    },
    "tone": {
        1: "It insults or accuses named people without hearing their side.",
        2: "It shifts blame to others through loaded words and selective detail.",
        3: "It stays polite, although one party's account gets noticeably less room.",
        4: "It gives each party's account in neutral terms and equal detail.",
        5: "It is even-handed and also owns the writer's share of the fault.",
    },
}
VOCABULARY = (  # noqa: SIM905
    "driver truck gate order crate dock route shift clerk label fuel bridge office customer call form "
    "left reached loaded checked waited signed missed sent late early empty wrong next "
    "the our a at on for by from until but so then not had were"
).split()

Rating = tuple[str, str, str, float]  # in the order of COLUMNS


def planted_score(sample: str, dimension: str, judge: str) -> int:
    return zlib.crc32(f"{sample} {dimension} {judge}".encode()) % 5 + 1


def write_samples(folder: Path, count: int) -> None:
    chance = random.Random(0)
    with (folder / SAMPLES_FILE).open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(("id", "text"))
        for number in range(count):
            sentences = (" ".join(chance.choices(VOCABULARY, k=chance.randint(8, 17))) for _ in range(20))
            writer.writerow((number, f"Delivery {number}: " + " ".join(f"{s.capitalize()}." for s in sentences)))


def read_samples() -> dict[str, str]:
    with Path(SAMPLES_FILE).open(encoding="utf-8", newline="") as file:
        return {row["id"]: row["text"] for row in csv.DictReader(file)}


def write_ratings(ratings: Iterable[Rating]) -> None:
    with Path(RATINGS_FILE).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([COLUMNS, *ratings])


def count_right(folder: Path, samples: int) -> int:
    """How many of the scores due were given once, and as planted."""
    given: dict[tuple[str, ...], list[float | None]] = {}
    with (folder / RATINGS_FILE).open(encoding="utf-8-sig", newline="") as file:
        for row in csv.DictReader(file):
            *key, score = (row[column] for column in COLUMNS)
            given.setdefault(tuple(key), []).append(float(score) if score else None)
    due = ((str(number), name, judge) for number in range(samples) for name in LEVELS for judge in JUDGES)
    return sum(given.get(key) == [planted_score(*key)] for key in due)

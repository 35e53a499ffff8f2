"""python -m benchmarks.nearer DATA [--sets NAME ...] [--methods WORD ...] [--ask] [--inbox FOLDER]

DATA holds the short-* sets. Without --ask, the table is rebuilt from the recordings, and says what they lack.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np

from benchmarks.nearer import methods
from benchmarks.nearer.methods import COLUMNS, FRESH_ROWS, RATED, Case, Result
from benchmarks.nearer.recordings import NotRecorded
from benchmarks.nearer.with_gepa import optimised
from calibrator.core.settings import Stop
from calibrator.present.wording import with_interval
from calibrator.stats.agreement import Pair, measure_agreement
from calibrator.stats.arrays import Floats
from calibrator.stats.gain import paired_gain

HEADER = (
    "Set | Method | Ratings | Kept | Judges' CCC | CCC with people | Its gain on the draft"
    " | Own scores' CCC with people | Correlation with people | Tokens"
)
ALL_ROUNDS = Stop().max_rounds
GEPA_WAYS = {False: "gepa", True: "gepa, then aligned"}


class Row(NamedTuple):
    cells: list[str]
    gaps_closed: tuple[float, float] | None = None
    """The shares of the draft's gap to a CCC of 1: between the judges, and with people."""
    tokens: int = 0


def _no_edit(case: Case) -> Result:
    return methods.as_written(case, case.draft)


def _alignment_alone(case: Case, rated: int) -> Result:
    return methods.aligned(case, case.draft, rated)


def _aimed_at_people(case: Case, rounds: int = 3, second_draw: bool = False) -> Result:
    drawn = replace(case, second_draw=second_draw)
    return methods.calibrated(drawn, RATED, proposer=True, rounds=rounds, target="humans")


def _row(way: Callable[[Case], Result], case: Case) -> Row:
    groups = case.groups[FRESH_ROWS]

    def pair_of(a: Floats, b: Floats) -> Pair:
        return measure_agreement(np.column_stack([a, b]), "ab", groups=groups).pairs[0]

    try:
        result, draft, people = way(case), _no_edit(case), case.people[FRESH_ROWS]
    except NotRecorded as missing:
        return Row([f"not run: it waits for {missing}"])
    (was_between, was_with_people), (between, with_people) = (
        (pair_of(*side.scores.T), pair_of(side.scores.mean(axis=1), people)) for side in (draft, result)
    )
    gain = paired_gain(
        *(np.column_stack([side.scores.mean(axis=1), people]) for side in (draft, result)), groups=groups
    )
    cells = [
        result.kept,
        *(with_interval(pair.ccc, pair.intervals.get("ccc")) for pair in (between, with_people)),
        with_interval(gain.gain, (gain.low or 0, gain.high or 0)) if gain.gain else "",
        f"{pair_of(result.own.mean(axis=1), people).ccc:.2f}",
        f"{with_people.pearson:.2f}",
        f"{result.tokens / 1000:.0f}k",
    ]
    return Row(cells, (_closed(was_between, between), _closed(was_with_people, with_people)), result.tokens)


def _closed(before: Pair, after: Pair) -> float:
    return ((after.ccc or 0) - (before.ccc or 0)) / (1 - (before.ccc or 0))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=COLUMNS, default=list(COLUMNS))
    parser.add_argument(
        "--methods", nargs="+", default=[""], help="Those whose label, such as 'Calibrator/40', has one."
    )
    parser.add_argument("--ask", action="store_true", help="Have the real judges answer what is not recorded.")
    parser.add_argument(
        "--inbox", type=Path, help="Where the proposer's requests wait, if they have no recorded reply."
    )
    parser.add_argument("--jobs", type=int, default=1, help="Runs at once, so that one goes on while another waits.")
    options = parser.parse_args()
    ways: dict[tuple[str, int], Callable[[Case], Result]] = {
        ("No edit", 0): _no_edit,
        **{("Alignment alone", n): partial(_alignment_alone, rated=n) for n in (0, RATED)},
        ("Six labelled examples", RATED): methods.labelled_examples,
        ("Calibrator", 0): partial(methods.calibrated, rated=0, proposer=True, rounds=2),
        ("Calibrator", RATED): partial(methods.calibrated, rated=RATED, proposer=True, rounds=3),
        ("Target: humans", RATED): _aimed_at_people,
        ("The same, second draw", RATED): partial(_aimed_at_people, second_draw=True),
        ("Target: humans, all rounds", RATED): partial(_aimed_at_people, rounds=ALL_ROUNDS),
        ("The same, second draw, all rounds", RATED): partial(_aimed_at_people, rounds=ALL_ROUNDS, second_draw=True),
        **{("No proposer", n): partial(methods.calibrated, rated=n, proposer=False, rounds=2) for n in (0, RATED)},
    }
    if find_spec("gepa"):
        ways |= {(name, RATED): partial(optimised, then_aligned=then) for then, name in GEPA_WAYS.items()}
    chosen = [label for label in ways if any(word in "{}/{}".format(*label) for word in options.methods)]
    runs = [(name, label) for name in options.sets for label in chosen]
    closed = defaultdict(list)
    print(f"| {HEADER} |\n|{'---|' * (HEADER.count('|') + 1)}")
    with ThreadPoolExecutor(options.jobs) as threads:
        cases = [Case(name, options.data, options.ask, options.inbox) for name, _ in runs]
        for (name, label), row in zip(runs, threads.map(_row, [ways[run[1]] for run in runs], cases), strict=True):
            print(f"| {name} | {label[0]} | {label[1]} | {' | '.join(row.cells)} |", flush=True)
            if row.gaps_closed:
                closed[label].append((*row.gaps_closed, row.tokens))
    print(
        "\n| Method | Ratings | Sets | Judges' gap closed | Gap to people closed | Mean tokens |\n" + "|---" * 6 + "|"
    )
    for (method, rated), shares in closed.items():
        between, with_people, tokens = map(fmean, zip(*shares, strict=True))
        print(f"| {method} | {rated} | {len(shares)} | {between:z.0%} | {with_people:z.0%} | {tokens / 1000:.0f}k |")


if __name__ == "__main__":
    main()

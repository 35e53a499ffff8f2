"""python -m benchmarks.nearer DATA [--sets NAME ...] [--methods WORD ...] [--ask] [--inbox FOLDER]

DATA holds the short-* sets. Without --ask, the table is rebuilt from the recordings, and says what they lack.
"""

import argparse
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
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


class Method(NamedTuple):
    name: str
    rated: int
    way: Callable[[Case], Result]
    draw: int = 1


class Row(NamedTuple):
    cells: list[str]
    gaps_closed: tuple[float, float] | None = None
    """The shares of the draft's gap to a CCC of 1: between the judges, and with people."""
    tokens: int = 0


def _no_edit(case: Case) -> Result:
    return methods.as_written(case, case.draft)


def _alignment_alone(case: Case, rated: int) -> Result:
    return methods.aligned(case, case.draft, rated)


def _methods() -> list[Method]:
    default = partial(methods.calibrated, rated=RATED, proposer=True, rounds=3)
    aimed = partial(default, target="humans")
    no_proposer = partial(methods.calibrated, proposer=False, rounds=2)
    gepa_ways = GEPA_WAYS if find_spec("gepa") else {}
    return [
        Method("No edit", 0, _no_edit),
        *(Method("Alignment alone", n, partial(_alignment_alone, rated=n)) for n in (0, RATED)),
        Method("Six labelled examples", RATED, methods.labelled_examples),
        Method("Calibrator", 0, partial(methods.calibrated, rated=0, proposer=True, rounds=2)),
        Method("Calibrator", RATED, default),
        Method("Target: humans", RATED, aimed),
        Method("The same, second draw", RATED, aimed, draw=2),
        Method("Target: humans, all rounds", RATED, partial(aimed, rounds=ALL_ROUNDS)),
        Method("The same, second draw, all rounds", RATED, partial(aimed, rounds=ALL_ROUNDS), draw=2),
        *(Method("No proposer", n, partial(no_proposer, rated=n)) for n in (0, RATED)),
        *(Method(name, RATED, partial(optimised, then_aligned=then)) for then, name in gepa_ways.items()),
        Method("Held out: no edit", 0, _no_edit, draw=3),
        Method("Held out: alignment alone", RATED, partial(_alignment_alone, rated=RATED), draw=3),
        Method("Held out: Calibrator", RATED, default, draw=3),
        Method("Held out: target: humans", RATED, aimed, draw=3),
    ]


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
    chosen = [m for m in _methods() if any(word in f"{m.name}/{m.rated}" for word in options.methods)]
    runs = [(name, method) for name in options.sets for method in chosen]
    closed = defaultdict(list)
    print(f"| {HEADER} |\n|{'---|' * (HEADER.count('|') + 1)}")
    with ThreadPoolExecutor(options.jobs) as threads:
        cases = [Case(name, options.data, options.ask, options.inbox, method.draw) for name, method in runs]
        for (name, method), row in zip(runs, threads.map(_row, [m.way for _, m in runs], cases), strict=True):
            print(f"| {name} | {method.name} | {method.rated} | {' | '.join(row.cells)} |", flush=True)
            if row.gaps_closed:
                closed[method].append((*row.gaps_closed, row.tokens))
    print(
        "\n| Method | Ratings | Sets | Judges' gap closed | Gap to people closed | Mean tokens |\n" + "|---" * 6 + "|"
    )
    for method, shares in closed.items():
        between, with_people, tokens = map(fmean, zip(*shares, strict=True))
        means = f"{between:z.0%} | {with_people:z.0%} | {tokens / 1000:.0f}k"
        print(f"| {method.name} | {method.rated} | {len(shares)} | {means} |")


if __name__ == "__main__":
    main()

"""python -m benchmarks.nearer DATA [--sets NAME ...] [--methods WORD ...] [--ask] [--inbox FOLDER]

DATA holds the short-* sets. Without --ask, the table is rebuilt from the recordings, and says what they lack.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.nearer import methods
from benchmarks.nearer.methods import CALIBRATING, COLUMNS, FRESH, RATED, Case, Result
from benchmarks.nearer.recordings import NotRecorded
from calibrator.present.wording import with_interval
from calibrator.stats.agreement import Pair, measure_agreement
from calibrator.stats.arrays import Floats
from calibrator.stats.gain import paired_gain

HEADER = (
    "Set | Method | Ratings | Kept | Judges' CCC | CCC with people | Its gain on the draft"
    " | Own scores' CCC with people | Correlation with people | Tokens"
)


def _pair(a: Floats, b: Floats) -> Pair:
    return measure_agreement(np.column_stack([a, b]), "ab").pairs[0]


def _cells(result: Result, draft: Result, people: Floats) -> list[str]:
    between, with_people = _pair(*result.scores.T), _pair(result.scores.mean(axis=1), people)
    gain = paired_gain(*(np.column_stack([side.scores.mean(axis=1), people]) for side in (draft, result)))
    return [
        result.kept,
        *(with_interval(pair.ccc, pair.intervals.get("ccc")) for pair in (between, with_people)),
        with_interval(gain.gain, (gain.low or 0, gain.high or 0)) if gain.gain else "",
        f"{_pair(result.own.mean(axis=1), people).ccc:.2f}",
        f"{with_people.pearson:.2f}",
        f"{result.tokens / 1000:.0f}k",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", choices=COLUMNS, default=list(COLUMNS))
    parser.add_argument(
        "--methods", nargs="+", default=[""], help="Those whose label, such as 'Calibrator/40', has one."
    )
    parser.add_argument("--rounds", type=int, default=2)
    parser.add_argument("--ask", action="store_true", help="Have the real judges answer what is not recorded.")
    parser.add_argument(
        "--inbox", type=Path, help="Where to write the proposer's requests that have no recorded reply."
    )
    options = parser.parse_args()
    calibrated = partial(methods.calibrated, rounds=options.rounds)
    ways = {
        ("No edit", 0): methods.no_edit,
        **{("Alignment alone", n): partial(methods.alignment_alone, rated=n) for n in (0, RATED)},
        ("Six labelled examples", RATED): methods.labelled_examples,
        **{("Calibrator", n): partial(calibrated, rated=n, proposer=True) for n in (0, RATED)},
        **{("No proposer", n): partial(calibrated, rated=n, proposer=False) for n in (0, RATED)},
    }
    print(f"| {HEADER} |\n|{'---|' * (HEADER.count('|') + 1)}")
    for name in options.sets:
        case = Case(name, options.data, options.ask, options.inbox)
        for (method, rated), way in ways.items():
            if any(word in f"{method}/{rated}" for word in options.methods):
                try:
                    cells = _cells(way(case), methods.no_edit(case), case.people(CALIBRATING, FRESH))
                except NotRecorded as missing:
                    cells = [f"not run: it waits for {missing}"]
                print(f"| {name} | {method} | {rated} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()

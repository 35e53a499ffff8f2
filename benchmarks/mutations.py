"""Puts deliberate faults, one at a time, into a copy of the checkout, and says whether the tests catch each.

    python -m benchmarks.mutations [WORD ...]

Words choose the faults whose file or description holds one of them. Exits with 1 if any fault survives.
"""

import multiprocessing
import os
import shutil
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stdout
from io import StringIO
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import Phase, settings

CHECKOUT = Path(__file__).resolve().parents[1]
COPIED = ("calibrator", "tests", "benchmarks", "pyproject.toml")
IMPORTED_ONCE = ["pytest", "hypothesis", "pydantic.main", "scipy.stats", "sklearn.metrics"]

# The test files that answer for each source file.
TESTS = {
    "stats/moments.py": ["agreement.py"],
    "stats/agreement.py": ["agreement.py"],
    "stats/bootstrap.py": ["agreement.py"],
    "stats/gain.py": ["gain.py"],
    "stats/divergence.py": ["diagnosis.py"],
    "loop/verdicts.py": ["gain.py"],
    "loop/trials.py": ["loop.py"],
    "loop/overlap.py": ["loop.py"],
    "agreement/thresholds.py": ["diagnosis.py"],
    "agreement/measure.py": ["diagnosis.py"],
    "core/request.py": ["judges.py"],
    "store/replies.py": ["judges.py"],
    "core/settings.py": ["judges.py"],
    "providers/keys.py": ["judges.py"],
    "judging/reading.py": ["reading.py"],
    "judging/loose_json.py": ["reading.py"],
}

# By file: what goes wrong, the right code, and the wrong code.
FAULTS = {
    "stats/moments.py": [
        ("CCC ignores bias", "variance_a + variance_b + bias(sums) ** 2", "variance_a + variance_b"),
        ("alpha loses its small-sample correction", "(count - 1) * within", "count * within"),
    ],
    "stats/agreement.py": [
        ("95% intervals are 90% ones", "TAIL = 0.025", "TAIL = 0.05"),
        ("a pair's groups are resampled as samples", "Blocks(units[both], seed)", "Blocks(np.flatnonzero(both), seed)"),
    ],
    "stats/bootstrap.py": [
        ("percentiles are not expanded at small n", "int(expanded * ", "int(tail * "),
        ("unequal groups count as equal", "float(sizes.sum() ** 2 / (sizes**2).sum())", "float(len(sizes))"),
    ],
    "stats/gain.py": [
        ("the permutation test is skipped", "_chance_of(gain, concordance, blocks, old, new) > tail", "False"),
        ("an undefined CCC counts as perfect", "nan_to_num(concordance(sums))", "nan_to_num(concordance(sums), nan=1)"),
    ],
    "stats/divergence.py": [("a gap at the limit is divergent", "> gap + min(ROUNDING, gap / 100) + NOISE", ">= gap")],
    "loop/verdicts.py": [
        ("trying more candidates costs nothing", "max(2, candidates)", "2"),
        ("a lone edit gets the whole error rate", "max(2, candidates)", "candidates"),
        ("any gain is better, even within chance", "and gain.low > 0:", "and (gain.gain or 0) > 0:"),
        ("an interval that touches zero is better", "and gain.low > 0:", "and gain.low >= 0:"),
        (
            "lost ratings are counted backwards",
            "before.sum() - complete_after.sum()",
            "after.sum() - complete_before.sum()",
        ),
        (
            "a trial has a heat's looser guard",
            "in_heat=False",
            "in_heat=True",
        ),
        ("moving away from people is allowed", " or _drift_from_people(after, with_people)", ""),
        ("a heat ignores the guards", "not (drift or _guard(before, after, in_heat=True))", "not drift"),
    ],
    "loop/trials.py": [
        ("a race on check samples costs nothing", "1 if on_work else len(candidates)", "1"),
        ("the heats see the trial's samples", 'project.splits.of("work", base, *field)', "check"),
        ("length is free", "COST_OF_DOUBLING = 0.03", "COST_OF_DOUBLING = 0"),
        ("a duplicate may win a heat", " if not duplicate_made(project, base, rubric, name, samples)", ""),
    ],
    "loop/overlap.py": [
        ("an old duplicate blocks every edit", "r[a, PANEL] * r[b, PANEL] < r[a, b] / 2", "True"),
        ("people cannot vouch for a duplicate", " or _go_together_for_people(own, theirs)", ""),
    ],
    "agreement/thresholds.py": [
        ("one passing dimension is enough", "all(report.passed for", "any(report.passed for"),
        ("an undefined pair is left out", "defined if len(defined) == len(listed) else []", "defined"),
        ("an unusable dimension can meet the rule", "report.usable and (", "("),
        ("a MAD at the limit fails", "value <= threshold + _SLACK", "value < threshold"),
    ],
    "agreement/measure.py": [
        ("the best pair's correlation counts", "return min(all_defined", "return max(all_defined"),
        ("the best pair's MAD counts", "mad = max(all_defined", "mad = min(all_defined"),
        ("a dimension passes despite obstacles", "scores_pass = not obstacles and ", "scores_pass = "),
    ],
    "core/request.py": [
        ("the key lacks the system prompt", '"system": self.system, ', ""),
        ("the key lacks the schema", '"schema": self.schema, ', ""),
    ],
    "store/replies.py": [
        ("replicates share one reply", "AND replicate = ? AND", "AND replicate <= ? AND"),
        ("the oldest reply is served", 'json_each(?)) ORDER BY id"', 'json_each(?)) ORDER BY id DESC"'),
    ],
    "core/settings.py": [
        ("the key lacks the temperature", 'incidental = {"name", ', 'incidental = {"temperature", "name", '),
        ("the key lacks the address", 'incidental = {"name", ', 'incidental = {"api_base", "name", '),
        ("the key holds the price", '"replicates", "price"}', '"replicates"}'),
    ],
    "providers/keys.py": [
        ("the environment's address beats the judge's", "if judge.api_base or not address:", "if not address:"),
        ("the key lacks an address from _API_BASE", ' or self._values.get(f"{prefix}_API_BASE")', ""),
    ],
    "judging/reading.py": [
        ("one of two scores is taken", "elif len(read) > 1:", "elif len(read) > 2:"),
        ("a score off the scale is taken", "if match and int(match[1]) in scores and", "if match and"),
        ("4/10 is read as 4 of 5", " and (match[2] is None or int(match[2]) == max(scores))", ""),
        ("3.5 is read as 3", "(?:[.．]0+)?", "(?:[.．][0-9]+)?"),
    ],
    "judging/loose_json.py": [
        ("a draft in the thinking counts", "self.objects, prose = [], [[]]", "pass"),
        ("max_tokens is not seen as a cut", "in CUT_SHORT", '== "length"'),
    ],
}


class Fault(NamedTuple):
    file: str
    description: str
    right: str
    wrong: str


class Failures(list[str]):
    """A pytest plugin that notes which tests fail."""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.failed:
            self.append(report.nodeid.partition("[")[0])


def _run_tests(copy: Path, tests: list[str]) -> str | None:
    os.chdir(copy)
    sys.path.insert(0, str(copy))
    # Bytecode is checked by size and whole seconds, so a cached module could outlive its fault.
    sys.dont_write_bytecode = True
    os.environ.update(PYTHONPATH=str(copy), PYTHONDONTWRITEBYTECODE="1")
    import calibrator

    if not Path(calibrator.__file__).is_relative_to(copy):
        sys.exit(f"The tests would import {calibrator.__file__}, not the copy.")
    settings.register_profile("default", phases=[Phase.explicit, Phase.generate])  # shrinking only takes time
    failures = Failures()
    with redirect_stdout(StringIO()) as output:
        status = pytest.main(["-xq", "--tb=no", "--assert=plain", *(f"tests/test_{t}" for t in tests)], [failures])
    if status and not failures:
        sys.exit(f"The tests could not be run:\n{output.getvalue()}")
    return next(iter(failures), None)


def first_failure(copy: Path, tests: list[str]) -> str | None:
    """The test that fails first, if any does. Each run is a new process, which has not yet imported Calibrator."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as process:
        return process.submit(_run_tests, copy, tests).result()


def catcher(copy: Path, fault: Fault) -> str | None:
    path = copy / "calibrator" / fault.file
    source = path.read_text(encoding="utf-8")
    path.write_text(source.replace(fault.right, fault.wrong), encoding="utf-8")
    try:
        return first_failure(copy, TESTS[fault.file])
    finally:
        path.write_text(source, encoding="utf-8")


def prepare(copy: Path, faults: list[Fault]) -> None:
    """Copies the checkout, and makes sure that a failure there can only come from a fault."""
    for name in COPIED:
        if (CHECKOUT / name).is_dir():
            shutil.copytree(CHECKOUT / name, copy / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(CHECKOUT / name, copy)
    for fault in faults:
        source = (copy / "calibrator" / fault.file).read_text(encoding="utf-8")
        if source.count(fault.right) != 1:
            sys.exit(f"{fault.file} must hold {fault.right!r} exactly once. Update the fault {fault.description!r}.")
        compile(source.replace(fault.right, fault.wrong), fault.file, "exec")
    if failed := first_failure(copy, sorted({test for fault in faults for test in TESTS[fault.file]})):
        sys.exit(f"{failed} fails without any fault. Mend that first.")


def main(words: list[str]) -> int:
    faults = [Fault(file, *fault) for file, own in FAULTS.items() for fault in own]
    faults = [f for f in faults if not words or any(word in f"{f.file} {f.description}" for word in words)]
    if not faults:
        sys.exit("No fault's file or description holds any of those words.")
    multiprocessing.set_forkserver_preload(IMPORTED_ONCE)
    caught = 0
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder).resolve()
        prepare(copy, faults)
        for fault in faults:
            test = catcher(copy, fault)
            caught += test is not None
            print(f"{'caught' if test else 'SURVIVED':8}  {fault.file}: {fault.description}  {test or ''}", flush=True)
    print(f"{caught} of {len(faults)} faults were caught.")
    return int(caught < len(faults))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

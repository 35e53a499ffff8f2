"""The mutation check is too slow for every run, but its faults must keep up with the code."""

from benchmarks.mutations import CHECKOUT, FAULTS


def test_each_deliberate_fault_has_one_place_in_the_source():
    lost = [
        f"{file}: {description}"
        for file, faults in FAULTS.items()
        for description, right, _ in faults
        if (CHECKOUT / "calibrator" / file).read_text(encoding="utf-8").count(right) != 1
    ]
    assert lost == []

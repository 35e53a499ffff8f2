"""The benchmark of the loop still runs against the product's code."""

from click.testing import CliRunner

from benchmarks.loop import tables
from benchmarks.loop.__main__ import main
from benchmarks.loop.world import FAULTS


def test_one_seed_prints_every_table_without_gepa(monkeypatch):
    monkeypatch.setattr(tables, "find_spec", lambda name: None)
    output = CliRunner().invoke(main, ["--seeds", "1"], catch_exceptions=False).output
    assert output.count("### ") == 7
    assert all(f"| {fault} |" in output for fault in FAULTS)
    assert "| collapse | 0.03, 0.27 | 100.0% |" in output
    # The baseline's patch must really turn racing off.
    races = next(line for line in output.splitlines() if line.startswith("| all |"))
    assert 0 < float(races.split("|")[-2].strip(" %")) < 60

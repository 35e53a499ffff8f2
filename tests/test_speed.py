"""What keeps scoring quick and small: imports left out, and large tables streamed."""

import json
import subprocess
import sys
import tracemalloc

import pytest

from calibrator.core.errors import CalibratorError
from calibrator.files.tables import read_table
from tests import scenarios

SCORE_AND_LIST_IMPORTS = """
import sys
from calibrator.cli import main
main(["score", ".", "--out", "out.csv"], standalone_mode=False)
heavy = ("aiohttp", "litellm", "langgraph", "pandas", "scipy.stats", "scipy.sparse")
print(*(name for name in heavy if name in sys.modules))
"""


def test_a_server_of_ones_own_needs_no_litellm_and_a_rerun_needs_no_client(tmp_path, server):
    server.answer = scenarios.agreeing
    project = scenarios.make_project(tmp_path, server.url, count=3, budget={"tokens": 100_000})

    def imports_and_calls():
        command = [sys.executable, "-c", SCORE_AND_LIST_IMPORTS]
        printed = subprocess.run(command, cwd=project, capture_output=True, text=True, check=True).stdout
        return printed.splitlines()[-1], len(server.calls)

    assert imports_and_calls() == ("aiohttp", 6)
    assert imports_and_calls() == ("", 6)


@pytest.fixture
def streamed(tmp_path, monkeypatch):
    monkeypatch.setattr("calibrator.files.text.MAX_HELD_BYTES", 0)

    def table(name, content):
        (tmp_path / name).write_bytes(content)
        return read_table(tmp_path / name, ("id", "text"))

    return table


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("t.csv", '\ufeffsep=;\r\nid;text\r\n1;"春\r\n天"\r\n2;a\u2028b'),
        ("t.tsv", 'id\ttext\n1\t"春\n天"\n2\ta\u2028b\n'),
        ("t.jsonl", '{"id": 1, "text": "春\\n天"}\n\n{"text": "a\u2028b",\n "id": 2}\n'),
        ("t.json", '{"samples": [{"id": 1, "text": "春\\n天"}, {"id": 2, "text": "a\u2028b"}]}'),
    ],
)
def test_a_streamed_table_reads_alike_on_every_pass(streamed, name, content):
    table = streamed(name, content.encode())
    assert table.columns == ["id", "text"]
    for _ in range(2):
        assert [cells for _, cells in table.rows] == [["1", "春\n天"], ["2", "a\u2028b"]]


@pytest.mark.parametrize(
    ("last_row", "message"), [("2,春天".encode("gb18030"), "is not UTF-8"), (b"2,\0", "line 5002: holds a NUL")]
)
def test_a_streamed_table_that_ends_in_other_bytes_is_refused(streamed, last_row, message):
    with pytest.raises(CalibratorError, match=message):
        list(streamed("t.csv", b"id,text\n" + b"1,plain\n" * 5000 + last_row).rows)


@pytest.mark.parametrize("name", ["t.csv", "t.jsonl"])
def test_a_streamed_table_is_never_held_whole(streamed, name):
    text = "word " * 200
    header, row = ("id,text\n", f"1,{text}") if name == "t.csv" else ("", json.dumps({"id": 1, "text": text}))
    content = (header + f"{row}\n" * 5000).encode()
    tracemalloc.start()
    try:
        count = sum(1 for _ in streamed(name, content).rows)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert count == 5000
    assert peak < len(content) / 4

"""Encodings of the files that are read, and of the terminal that is written to."""

import os
import subprocess
import sys

import pandas as pd
import pytest

from calibrator import analyze, rank
from calibrator.core.errors import CalibratorError
from calibrator.core.sample import SampleSource
from calibrator.files import text
from calibrator.files.samples import load_samples
from calibrator.files.settings import load_settings
from calibrator.workbench import Workbench
from tests.scenarios import calibrator, calibrator_json, make_project, verdict

PROSE = {
    "cp949": "문장이 명확하고 논리가 탄탄하지만 예시가 부족합니다",
    "big5": "文章結構清楚，論證有力，但是沒有舉出例子",
    "cp1250": "Příliš krátké, chybí příklady a závěr není přesvědčivý",
    "cp1254": "Çok kısa, örnek yok ve sonuç anlaşılmıyor",
    "shift_jis": "文章は分かりやすいですが、具体例が足りません",
    "utf-16-le": "春天来了 and all is well",
    "utf-16-be": "Plain words",
}
MOSTLY_ENGLISH = "id,text\n" + "".join(f"{n},A plain review of kettle {n}.\n" for n in range(40)) + "99,Mind 清晰度\n"


@pytest.mark.parametrize("encoding", PROSE)
def test_the_encoding_is_detected(tmp_path, encoding):
    (tmp_path / "s.csv").write_bytes(f'id,text\n1,"{PROSE[encoding]}"\n'.encode(encoding))
    assert [sample.text for sample in load_samples(SampleSource(path="s.csv"), tmp_path)] == [PROSE[encoding]]


def test_utf8_after_a_long_english_start_is_read(tmp_path):
    content = "plain words\n" * 30_000 + "清晰度"
    (tmp_path / "t.txt").write_text(content, encoding="utf-8")
    assert text.read_text(tmp_path / "t.txt") == content


@pytest.mark.parametrize("held", [10, 2**20])
@pytest.mark.parametrize("saved_as", ["gbk", "utf-8-sig"])
def test_init_keeps_the_named_encoding_and_a_utf8_mark_outranks_it(tmp_path, monkeypatch, held, saved_as):
    monkeypatch.setattr(text, "MAX_HELD_BYTES", held)
    (tmp_path / "s.csv").write_bytes(MOSTLY_ENGLISH.encode(saved_as))
    assert (
        calibrator(
            "init", tmp_path / "p", "--samples", tmp_path / "s.csv", "--encoding", "gbk", "--judge", "openai/a"
        ).exit_code
        == 0
    )
    assert load_samples(load_settings(tmp_path / "p").samples, tmp_path / "p")[-1].text == "Mind 清晰度"


def test_analyze_and_rank_take_an_encoding(tmp_path):
    ratings, games = tmp_path / "r.csv", tmp_path / "g.csv"
    ratings.write_bytes("id,rater,score\n1,好,1\n1,b,2\n".encode("gbk"))
    games.write_bytes("a,b,winner\n好,x,a\n".encode("gbk"))
    assert calibrator_json("analyze", ratings, "--encoding", "gbk")[1]["dimensions"]["score"]["raters"] == ["b", "好"]
    assert "好" in calibrator("rank", games, "--encoding", "gbk").stdout
    with pytest.warns(UserWarning, match="inferred"):
        assert "好" in analyze(ratings, samples=pd.DataFrame({"id": [1]}), encoding="gbk").to_csv()
    with pytest.raises(CalibratorError, match="is not text in utf-8"):
        rank(games, encoding="utf-8")


@pytest.mark.parametrize("name", ["klingon", "base64"])
def test_what_is_no_encoding_is_refused(tmp_path, name):
    (tmp_path / "g.csv").write_text("a,b,winner\nx,y,a\n")
    assert f"{name!r} is not an encoding" in calibrator("rank", tmp_path / "g.csv", "--encoding", name).stderr
    with pytest.raises(ValueError, match="is not an encoding"):
        SampleSource(path="g.csv", encoding=name)


@pytest.mark.parametrize("saved_as", ["gbk", "utf-8"])
def test_another_file_is_scored_in_the_projects_encoding_unless_it_is_utf8(tmp_path, server, saved_as):
    server.answer = lambda call: verdict(3)
    make_project(tmp_path, server.url, samples={"path": "samples.csv", "encoding": "gbk"})
    (tmp_path / "other.csv").write_bytes(MOSTLY_ENGLISH.encode(saved_as))
    calibrator("score", tmp_path, "--samples", tmp_path / "other.csv", "--out", tmp_path / "out.csv")
    assert any("Mind 清晰度" in call.user for call in server.calls)


def test_a_guess_never_changes_texts_that_were_scored(tmp_path, server):
    server.answer = lambda call: verdict(3)

    def score(**source):
        make_project(tmp_path, server.url, samples={"path": "gbk.csv", **source})
        return calibrator("score", tmp_path, "--out", tmp_path / "out.csv")

    (tmp_path / "gbk.csv").write_bytes(MOSTLY_ENGLISH.encode("gbk"))
    assert score(encoding="gbk").exit_code == 0
    asked = len(server.calls)
    assert "was scored as gb18030 ('Mind 清晰度')" in score().stderr
    with pytest.raises(CalibratorError, match="was scored as gb18030"):
        assert Workbench(tmp_path)._project.samples
    assert (score(encoding="gb18030").exit_code, len(server.calls)) == (0, asked)


@pytest.mark.parametrize(
    ("command", "table"), [("rank", "a,b,winner\n甲,乙,a\n乙,甲,a\n"), ("analyze", "id,甲,乙\n1,1,2\n2,3,3\n3,4,5\n")]
)
def test_names_that_the_console_lacks_are_escaped(tmp_path, command, table):
    (tmp_path / "t.csv").write_text(table, encoding="utf-8")
    words = [sys.executable, "-m", "calibrator", command, tmp_path / "t.csv"]
    done = subprocess.run(words, env=os.environ | {"PYTHONIOENCODING": "cp1252"}, capture_output=True, check=True)
    assert rb"\u7532" in done.stdout


@pytest.mark.parametrize("at_a_terminal", [True, False])
def test_export_keeps_escape_codes_from_a_terminal_only(tmp_path, monkeypatch, at_a_terminal):
    make_project(tmp_path, "http://127.0.0.1:9/v1")
    written = "Clear\x1b]0;title\x07\x9b2J"
    monkeypatch.setattr(Workbench, "export", lambda *_: written)
    monkeypatch.setattr("click.testing._NamedTextIOWrapper.isatty", lambda _: at_a_terminal)
    shown = calibrator("export", tmp_path, "--format", "markdown").stdout
    assert shown == ("Clear�]0;title��2J" if at_a_terminal else written)

"""Tables, the consensus, the methods paragraph and the replication folder."""

import csv
import io
import json
import re
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import docx
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from streamlit.testing.v1 import AppTest

from calibrator import Project
from calibrator.core.ratings import NOT_APPLICABLE, Outcome
from calibrator.core.results import Scored
from calibrator.core.rubric import Dimension
from calibrator.core.settings import Judge
from calibrator.export.consensus import consensus
from calibrator.export.tables import as_latex, as_word, table_files
from calibrator.files.yaml import dump_yaml
from calibrator.present.report.models import described
from calibrator.present.tables import Dollars, Figure, Table
from calibrator.store.replies import Usage
from calibrator.workbench import Workbench
from tests.loopback import Failure
from tests.scenarios import (
    CLEAR,
    NOWHERE,
    agreeing,
    ambiguous,
    answered_by,
    calibrator,
    calibrator_json,
    essay_number,
    make_project,
    read_ratings,
    rewordings,
    rubric,
    truth,
    verdict,
    write_samples,
)

KEY = "sk-secret-0123456789"
NASTY = '=1+1 [x] & 50% $a_b$ #1 {\\input{/etc/passwd}} ~^ <b> -- "清晰"\x07'
TABLE = Table("t", NASTY, [NASTY, "n", "CCC", "Cost"], [[NASTY, 1200, Figure(-0.12345, (-0.5, 0.25)), Dollars(None)]])
GROUNDED = {"name": "grounded", "definition": "?", "levels": {"fail": "No.", "pass": "Yes."}, "not_applicable": "None."}
GENRE = {"name": "genre", "definition": "Which?", "categories": {"poem": "A.", "tie": "B.", "essay": "C."}}


def test_csv_keeps_every_digit_and_runs_no_formula():
    [(path, data)] = table_files([TABLE], Path("out.CSV")).items()
    header, row = csv.reader(io.StringIO(data.decode("utf-8-sig")))
    assert (path.name, header[1:]) == ("out-t.CSV", ["n", "CCC", "CCC low", "CCC high", "Cost"])
    assert row == [f"'{NASTY}", "1200", "-0.12345", "-0.5", "0.25", ""]


def test_word_holds_the_text_as_it_is():
    [table] = docx.Document(io.BytesIO(as_word([TABLE]))).tables
    cells = [cell.text for cell in table.rows[1].cells]
    assert cells == [NASTY.replace("\x07", "\ufffd"), "1,200", "-0.12 (-0.50 to 0.25)", "unknown"]


@given(st.text(alphabet="\\{}[]*&%$#_^~\n\r ab`清", max_size=12))
def test_no_text_becomes_a_latex_command(text):
    body = as_latex([Table("t", "", ["a"], [[text]])]).decode().split("\\midrule\n")[1].split(" \\\\\n\\bottomrule")[0]
    plain = re.sub(r"\\text(backslash|ascii(tilde|circum|grave))\{\}|\\[&%$#_{}]|\{[][*]\}", "", body)
    assert set(plain) <= set(" ab清")


@pytest.mark.parametrize(
    ("dimension", "answers", "expected"),
    [
        (rubric()["dimensions"][0], [2, 5], (3.5, "scored 2")),
        (rubric()["dimensions"][0], [2, 5, None], (None, "incomplete: scored 2, no answer 1")),
        (GROUNDED, [0.9, 0.6, 0], (1, "pass 2, fail 1")),
        (GROUNDED | {"levels": {"no": "a", "yes": "b"}, "weight": -1}, [1, 1, 0], (1, "yes 2, no 1")),
        (GROUNDED, [1, 0], (None, "tie: pass 1, fail 1")),
        (GROUNDED, [0, 0, None], (0, "fail 2, no answer 1")),
        (GROUNDED, ["N/A", "N/A", 1], (NOT_APPLICABLE, "not applicable 2, pass 1")),
        (GENRE, ["poem", "essay", "essay"], ("essay", "essay 2, poem 1")),
        (GENRE, ["tie", "tie"], ("tie", "tie 2")),
        (GENRE, ["poem", "poem", "tie", "essay"], (None, "no majority: poem 2, tie 1, essay 1")),
    ],
)
def test_the_consensus_never_guesses(dimension, answers, expected):
    dimension = Dimension.model_validate(dimension)
    outcomes = [Outcome(None, error="failed") if own is None else dimension.read(own) for own in answers]
    assert consensus(dimension, outcomes) == expected


def test_the_methods_give_each_served_version_its_dates():
    spells = [("m-0613", "2026-01-02", "2026-01-05"), ("/srv/m-0613.gguf", "2026-02-01", "2026-02-01")]
    usages = [Usage(model, '{"temperature": 0}', "", f"{a}T10:00", f"{b}T11:00") for model, a, b in spells]
    assert described(Judge(name="a", model="openai/m"), usages) == (
        "a (openai/m, served as m-0613, asked from 2026-01-02 to 2026-01-05, and served as m-0613.gguf, "
        "asked on 2026-02-01, temperature 0)"
    )
    assert "SmolLM3-3B at revision fcdab60" in described(Judge(name="a", model="embedded/smollm3-3b"), [])


def mixed(call):
    """Judge b needs an edit on clarity. Its server echoes the key, and names its own files."""
    call.body["model"] = call.model.rsplit("/", 1)[-1]
    if call.model == "writer":
        return rewordings(CLEAR)
    number, is_b = essay_number(call), call.model == "judge-b"
    if is_b and number == 7:
        return Failure(400, f"Too long for /srv/models/judge-b on gpu-7.internal, key {KEY}")
    if "genre" in call.system:
        return verdict(("poem", "tie", "essay")[(number + (is_b and number == 4)) % 3])
    if "grounded" in call.system:
        return verdict("N/A" if number % 7 == 0 else "011"[number % 3])
    return ambiguous(call) | {"reason": f"Asked with {KEY}."}


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Three kinds of scale, edits and people's ratings. No model can be reached afterwards."""
    judges = [
        {"model": f"openai//srv/models/judge-{n}", "api_base": f"{NOWHERE}/tenant-42", "api_key_env": "MY_PASS"}
        | {"price": {"input": price, "output": price}}
        for n, price in (("a", 1), ("b", 5))
    ]
    private = tmp_path_factory.mktemp("private")
    folder = make_project(
        private / "p", NOWHERE, 80, judges=judges, edits={"candidates": 1}, human_ratings=str(private / "rated.xlsx")
    )
    (folder / ".env").write_text(f"MY_PASS={KEY}\n")
    whole = rubric()
    (folder / "rubric.yaml").write_text(dump_yaml(whole | {"dimensions": [*whole["dimensions"], GROUNDED, GENRE]}))
    rated = [{"id": f"{n:03}", "rater": "p", "clarity": truth(n)} for n in range(80)]
    pd.DataFrame(rated).to_excel(private / "rated.xlsx", index=False)
    with closing(answered_by(mixed, folder)) as workbench:
        assert workbench.run("auto").version > 1
        workbench.score(folder / "wide.csv", wide=True)
        workbench.score(folder / "wide.parquet", wide=True, judge="judge-a")
    return folder


def test_a_wide_file_has_a_consensus_which_is_never_read_as_a_rater(finished):
    rows = read_ratings(finished / "wide.csv")
    assert [rows[3][f"consensus on {name}"] for name in ("clarity", "grounded", "genre")] == ["4", "0", "poem"]
    assert (rows[4]["consensus on genre"], rows[4]["votes on genre"]) == ("", "tie: tie 1, essay 1")
    assert rows[0]["consensus on grounded"] == rows[0]["judge-a:grounded"] == NOT_APPLICABLE
    assert list(pd.read_parquet(finished / "wide.parquet")["judge-a:grounded"][:2]) == [NOT_APPLICABLE, "1"]
    analysed = calibrator("analyze", finished / "wide.csv", "--json").stdout
    assert [len(own["pairs"]) for own in json.loads(analysed)["dimensions"].values()] == [1, 1, 1]
    assert list(json.loads(analysed)["dimensions"]) == ["clarity", "grounded", "genre"]


def test_each_kind_of_scale_has_its_own_statistics(finished, tmp_path):
    tables = Project(finished).tables(tmp_path / "t.docx")
    assert list(tables["agreement-levels"]["Dimension"]) == ["clarity"]
    assert list(tables["agreement-labels"]["Dimension"]) == ["grounded", "whether grounded applies", "genre"]
    sealed = Workbench(finished).current_run().sealed
    assert tables["gains"].set_index("Dimension").loc["clarity", "Gain low"] == sealed.gains["clarity"].low
    assert len(docx.Document(str(tmp_path / "t.docx")).tables) == len(tables)
    assert "End the name in one" in calibrator("tables", finished, "--out", tmp_path / "t.pdf").stderr


@pytest.fixture(scope="module")
def replica(finished, tmp_path_factory):
    out = tmp_path_factory.mktemp("out")
    code, result = calibrator_json("replicate", finished, "--out", out / "r.zip")
    assert (code, result["recorded_only"]) == (0, [])
    shutil.unpack_archive(out / "r.zip", out)
    return out / "replication"


def test_the_folder_alone_gives_the_same_figures(finished, replica, monkeypatch):
    expected = [calibrator_json(command, finished)[1] for command in ("tables", "judges")]
    # An address in the reader's own environment must not change which replies are found.
    monkeypatch.setenv("OPENAI_BASE_URL", NOWHERE)
    code, result = calibrator_json("reproduce", replica)
    assert (code, result["differences"]) == (0, [])
    assert [calibrator_json(command, replica)[1] for command in ("tables", "judges")] == expected
    sections = json.loads((replica / "figures.json").read_text())["figures"]
    assert all(sections[name] for name in ("the sealed samples", "run 1, round 0", "the trial of version 2 on clarity"))


def test_the_folder_holds_no_key_address_or_path(finished, replica):
    held = b"".join(path.read_bytes() for path in replica.rglob("*") if path.is_file()).decode("latin-1")
    assert "Asked with [key]." in held
    for private in (KEY, "MY_PASS", "127.0.0.1", "tenant-42", "/srv/", "gpu-7", str(finished.parent), "rated.xlsx"):
        assert private not in held


def test_a_changed_reply_is_found_out(replica, tmp_path):
    changed = shutil.copytree(replica, tmp_path / "changed")
    with closing(sqlite3.connect(changed / ".calibrator" / "store.db")) as store, store:
        store.execute("""UPDATE replies SET content = replace(content, '"score": 5', '"score": 4') WHERE id % 2""")
    code, result = calibrator_json("reproduce", changed)
    assert code == 4
    for section in ("the sealed samples", "run 1, round 0", "the trial of", "the choice of a judge"):
        assert any(line.startswith(section) for line in result["differences"])
    shutil.rmtree(changed / ".calibrator")
    assert "holds no replies" in calibrator("reproduce", changed).stderr


def test_another_files_corrected_result_is_published_and_reproduced(tmp_path):
    project = make_project(tmp_path / "p", NOWHERE, 5, samples={"path": "samples.csv", "attributes": []})
    write_samples(logs := tmp_path / "logs.csv", 60)
    workbench = answered_by(agreeing, project)
    workbench.score(tmp_path / "own.csv")
    options = ["--samples", logs, "--by", "topic"]
    assert "No judge has scored all the samples in logs.csv" in calibrator("tables", project, *options).stderr
    workbench.score(tmp_path / "scores.csv", samples=logs, judge="b")
    for sample in workbench.labelling_order(logs)[:20]:
        workbench.label(sample, "clarity", max(1, truth(int(sample.id)) - 1))
    expected = workbench.summarize(samples=logs, judge="b").figures[0]
    out = tmp_path / "r"
    assert calibrator("replicate", project, "--out", out, *options).exit_code == 0
    logs.unlink()
    assert calibrator_json("reproduce", out)[0] == 0
    whole, *groups = read_ratings(out / "tables" / "tables-results.csv")
    assert (float(whole["Corrected"]), whole["Judges alone"]) == (pytest.approx(expected.estimate), "3")
    assert {row["Group"] for row in groups} == {"poetry", "science", "travel"}
    assert "prediction-powered" in (out / "methods.txt").read_text(encoding="utf-8")


def test_the_folder_holds_no_hidden_column_and_no_other_files_text(tmp_path):
    def lenient_b(call):
        score = min(truth(essay_number(call)) + (call.model == "judge-b"), 5)
        return rewordings() if call.model == "writer" else verdict(score) | {"reason": call.user}

    project = make_project(tmp_path / "p", NOWHERE, 70, samples={"path": "samples.csv", "limit": 60})
    table = pd.read_csv(project / "samples.csv", dtype=str)
    table.assign(pupil="Private Name " + table["id"]).to_csv(project / "samples.csv", index=False)
    (tmp_path / "logs.csv").write_text("id,text\nx,Essay 901 is a Private Log.\n")
    workbench = answered_by(lenient_b, project)
    workbench.score(tmp_path / "other.csv", samples=tmp_path / "logs.csv")
    workbench.score(tmp_path / "own.csv")
    workbench.run("auto")
    assert workbench.version().alignment

    reproduction = workbench.replicate(out := tmp_path / "r", Scored(by="topic"))
    assert (reproduction.differences, reproduction.recorded_only) == ([], [])
    assert not any(b"Private" in path.read_bytes() for path in out.rglob("*") if path.is_file())
    assert list(json.loads((out / "samples.jsonl").read_text().splitlines()[0])) == ["id", "topic", "text"]
    assert calibrator_json("tables", out, "--by", "topic") == calibrator_json("tables", project, "--by", "topic")


def test_the_methods_tell_of_calibrating_only_if_it_took_place(finished, tmp_path):
    workbench = answered_by(agreeing, make_project(tmp_path, NOWHERE, 5))
    workbench.score(tmp_path / "scores.csv")
    only_scored, calibrated = workbench.methods(), Workbench(finished).methods()
    for words in ("Candidate edits", "a random split", "sealed"):
        assert words in calibrated and words not in only_scored
    assert "without calibration" in only_scored and "analytic intervals" in only_scored


def test_a_key_in_a_sample_stops_it_and_nothing_is_overwritten(tmp_path, monkeypatch):
    project = make_project(tmp_path / "p", NOWHERE, 5)
    assert "not scored anything" in calibrator("replicate", project, "--out", tmp_path / "r").stderr
    with (project / "samples.csv").open("a") as file:
        file.write(f"900,Essay 900 quotes {KEY} and ftp://me:word@host.test,poetry\n")
    answered_by(agreeing, project).score(tmp_path / "scores.csv")
    assert "never overwritten" in calibrator("replicate", project, "--out", project).stderr
    assert "an address with a password" in calibrator("replicate", project, "--out", tmp_path / "warned").stderr
    monkeypatch.setenv("SOME_API_KEY", KEY)
    refusal = calibrator("replicate", project, "--out", tmp_path / "r").stderr
    assert "SOME_API_KEY" in refusal and KEY not in refusal
    assert not (tmp_path / "r").exists()


def test_the_page_recommends_and_makes_the_folder(finished):
    def draw(folder):
        from calibrator.ui.pages import publish
        from calibrator.ui.session import PageState

        publish.page(PageState(folder))

    page = AppTest.from_function(draw, args=(finished,), default_timeout=120).run()
    page.button[0].click().run()
    assert not page.exception
    assert [button.label for button in page.get("download_button")] == [
        "CSV",
        "LaTeX",
        "Word",
        "Download replication.zip",
    ]
    assert "served as judge-a" in page.code[0].value

"""Every form that a spreadsheet gives a file, on every kind of table."""

import csv
import io

import openpyxl
import pytest

from calibrator.core.errors import CalibratorError
from calibrator.core.lineage import Lineage
from calibrator.core.rubric import Rubric
from calibrator.core.sample import SampleSource
from calibrator.files.comparisons import read_comparisons
from calibrator.files.ratings import read_ratings
from calibrator.files.rubrics import load_rubric
from calibrator.files.samples import load_samples
from calibrator.files.text import read_text
from calibrator.project.people import People, check_people
from calibrator.project.people_file import ratings_of, read_people_file
from tests.scenarios import calibrator, rubric

ENGLISH = ("Clear, and well argued", 'It says "no"; then stops')
PROSE = {
    "gbk": ("文章结构清楚，论证有力", "内容比较简单，没有例子"),
    "cp1251": ("Ясный и хорошо написанный текст", "Слишком коротко, нет примеров"),
    "cp1252": ("Très clair, l’élève a bien écrit", "Trop bref – idées déjà vues"),
}
FULL_WIDTH = str.maketrans("0123456789.", "０１２３４５６７８９．")


def ratings(path):
    return read_ratings(path)[["sample_id", "rater", "score"]].to_numpy().tolist()


def samples(path):
    return [(sample.id, sample.text) for sample in load_samples(SampleSource(path=str(path)), path.parent)]


def comparisons(path):
    return [(c.a, c.b, c.winner, c.confidence) for c in read_comparisons(path, weighted=True).comparisons]


def grid(path):
    dimensions = load_rubric(path).dimensions
    return [(d.name, d.weight, {label: level.description for label, level in d.levels.items()}) for d in dimensions]


def table(kind, a=ENGLISH[0], b=ENGLISH[1]):
    """The reader, the rows, and what they mean. Numbers are the cells that are read as numbers."""
    return {
        "samples": (samples, [["id", "text", "mark"], ["007", a, 3.5], ["8", b, 4]], [("007", a), ("8", b)]),
        "long": (
            ratings,
            [["sample_id", "rater", "dimension", "score"], [a, "ann", "tone", 3.5], [b, "bo", "tone", 4]],
            [[a, "ann", 3.5], [b, "bo", 4]],
        ),
        "wide": (
            lambda path: [[id_, rater.lower(), score] for id_, rater, score in ratings(path)],
            [["sample_id", "ann", "bo"], [a, 3.5, 2], [b, 4, 5]],
            [[a, "ann", 3.5], [b, "ann", 4], [a, "bo", 2], [b, "bo", 5]],
        ),
        "comparisons": (
            comparisons,
            [["a", "b", "winner", "confidence"], [a, b, "b", 0.5], [b, "007", "tie", 1]],
            [(a, b, "b", 0.5), (b, "007", "tie", 1)],
        ),
        "grid": (
            grid,
            [["dimension", "weight", 2, 1], ["tone", 0.5, a, b], ["ideas", 2, b, a]],
            [("tone", 0.5, {"1": b, "2": a}), ("ideas", 2, {"1": a, "2": b})],
        ),
    }[kind]


def delimited(rows, encoding="utf-8", separator=",", ending="\n"):
    file = io.StringIO()
    csv.writer(file, delimiter=separator, lineterminator=ending).writerows(rows)
    return file.getvalue().encode(encoding)


def workbook(rows):
    book, file = openpyxl.Workbook(), io.BytesIO()
    for row in rows:
        book.active.append([None if cell == "" else cell for cell in row])
    book.save(file)
    return file.getvalue()


def numbers(rows, change):
    return [[cell if isinstance(cell, str) else change(str(cell)) for cell in row] for row in rows]


LAYOUTS = {
    "clean": lambda rows: rows,
    "header case": lambda rows: [[str(name).upper() for name in rows[0]], *rows[1:]],
    "header spacing": lambda rows: [[f" {name}  ".replace("_", " ") for name in rows[0]], *rows[1:]],
    "title": lambda rows: [["Spring term, class 4"], [], *rows],
    "padded title": lambda rows: [["Spring term"] + [""] * (len(rows[0]) - 1), *rows],
    "empty rows": lambda rows: [[], rows[0], [], rows[1], [""] * len(rows[0]), rows[2], []],
    "empty columns": lambda rows: [["", row[0], "", *row[1:], "", ""] for row in rows],
    "full-width digits": lambda rows: numbers(rows, lambda number: number.translate(FULL_WIDTH)),
    "multi-line cells": lambda rows: rows,
}
FORMS = {
    "plain": delimited,
    "bom": lambda rows: delimited(rows, "utf-8-sig"),
    "crlf": lambda rows: delimited(rows, ending="\r\n"),
    **{name: lambda rows, name=name: delimited(rows, name) for name in (*PROSE, "utf-16")},
    "utf-16 with tabs": lambda rows: delimited(rows, "utf-16", "\t", "\r\n"),
    "semicolons": lambda rows: delimited(numbers(rows, lambda number: number.replace(".", ",")), separator=";"),
    "tabs": lambda rows: delimited(rows, separator="\t"),
    "xlsx": workbook,
}
kinds = pytest.mark.parametrize("kind", ["samples", "long", "wide", "comparisons", "grid"])


@kinds
@pytest.mark.parametrize("form", FORMS)
def test_every_form_and_layout_gives_the_clean_result(tmp_path, kind, form):
    path = tmp_path / ("t.xlsx" if form == "xlsx" else "t.csv")
    for layout, lay_out in LAYOUTS.items():
        if layout == "full-width digits" and form.startswith("cp"):
            continue  # These encodings have none.
        a, b = PROSE.get(form, ENGLISH)
        read, rows, expected = table(kind, f"{a}\n\n{b}" if layout == "multi-line cells" else a, b)
        path.write_bytes(FORMS[form](lay_out(rows)))
        assert read(path) == expected, layout


def refusal(tmp_path, read, rows):
    (tmp_path / "t.csv").write_bytes(delimited(rows))
    with pytest.raises(CalibratorError) as error:
        read(tmp_path / "t.csv")
    return str(error.value)


@kinds
def test_ragged_rows_and_repeated_headers_are_refused_with_file_row_and_cause(tmp_path, kind):
    read, rows, _ = table(kind)
    for last in (rows[2][:-1], [*rows[2], "x"]):
        assert f"t.csv, row 3: has {len(last)} cells" in refusal(tmp_path, read, [*rows[:2], last])
    assert "t.csv, row 1: two columns are named" in refusal(tmp_path, read, [[*row, row[1]] for row in rows])


@pytest.mark.parametrize("kind", ["samples", "long", "wide", "grid"])
def test_a_repeated_id_is_refused_with_both_rows(tmp_path, kind):
    read, rows, _ = table(kind)
    message = refusal(tmp_path, read, [*rows, [*rows[1][:-1], 1]])
    assert "t.csv, row 4: " in message
    assert "on row 2" in message


@pytest.mark.parametrize("rows", [[["id", "rater", "score"], [1, "a", 2], [2, "a", 9]], [["id", "a"], [1, 2], [2, 9]]])
def test_a_score_off_the_scale_is_refused(tmp_path, rows):
    def read(path):
        own = Rubric.model_validate(rubric())
        check_people(People(ratings_of(read_people_file(path, Lineage([own])), Lineage([own])), path), own, [])

    assert "t.csv, row 3: 9 is off the scale" in refusal(tmp_path, read, rows)


def test_a_winner_off_the_scale_is_refused(tmp_path):
    read, rows, _ = table("comparisons")
    assert "t.csv, row 4: the winner '3'" in refusal(tmp_path, read, [*rows, ["x", "y", 3, 1]])


@pytest.mark.parametrize("encoding", ["gbk", "utf-8"])
def test_init_shows_words_from_a_file_that_is_not_utf_8(tmp_path, encoding):
    (tmp_path / "s.csv").write_bytes(delimited(table("samples", *PROSE["gbk"])[1], encoding))
    shown = calibrator("init", tmp_path / "p", "--samples", tmp_path / "s.csv").stdout
    assert (PROSE["gbk"][0] in shown) == (encoding == "gbk")


@pytest.mark.parametrize(
    ("encoding", "word"),
    [("gbk", "清晰度"), ("gbk", "好"), ("cp1251", "ясность"), ("cp1252", "café"), ("cp1252", "£5")],
)
def test_one_foreign_word_in_an_english_file_is_read_as_named(tmp_path, encoding, word):
    text = "id,text\n" + "1,This is a plain review of a kettle.\n" * 40 + f"2,{word}\n"
    (tmp_path / "t.csv").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "t.csv", encoding=encoding) == text


def test_a_stray_byte_does_not_garble_a_utf8_file(tmp_path):
    (tmp_path / "t.csv").write_bytes(("id,text\n" + "1,这个水壶很好用，烧水很快。\n" * 200).encode() + b"2,caf\xe9\n")
    with pytest.raises(CalibratorError, match="not text in a known encoding"):
        read_text(tmp_path / "t.csv")

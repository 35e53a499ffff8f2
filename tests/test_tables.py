import csv
import io
import json
from datetime import datetime

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibrator.core.errors import CalibratorError
from calibrator.files.formats import MAX_CELL_CHARACTERS
from calibrator.files.tables import parse_number, read_table
from calibrator.files.text import read_text, write_atomically


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tables")

    def read(content, name="t.csv", expect=("id", "text")):
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(folder / name, expect)

    return read


def cells(table):
    return [row for _, row in table.rows]


def workbook(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("expect", [("id", "text"), ()])
@pytest.mark.parametrize(
    "content",
    [
        'id,text\n007,"a, b\nc"\n7,NA',
        '\ufeffid,text\r\n007,"a, b\r\nc"\r\n7,NA\r\n',
        'id;text\n007;"a, b\nc"\n7;NA\n',
        'id\ttext\n007\t"a, b\nc"\n7\tNA\n',
        'sep=;\nid;text\n007;"a, b\nc"\n7;NA\n',
        ' ID , Ｔext\n007, "a, b\nc"\n7, NA\n',
        'Spring batch\n\nid,text\n007,"a, b\nc"\n7,NA\n',
        ',Spring batch,,\n,id,,text\n,007,,"a, b\nc"\n,,,\n\n,7,,NA\n',
        'id,text\n007,"a, b\nc",\n7,NA,\n',
        'id,text\n007,"a, b\nc"\nid,text\n7,NA\n',
        '{"id": "007", "text": "a, b\\nc"}\n\n{"Text": "NA", "id": 7}\n',
    ],
)
def test_untidy_files_read_like_the_clean_one(read, content, expect):
    table = read(content, expect=expect)
    assert (table.index("id"), table.index("text")) == (0, 1)
    assert cells(table) == cells(table) == [["007", "a, b\nc"], ["7", "NA"]]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("utf-8", "±😀é中б"),
        ("utf-16", "春天来了"),
        ("gbk", "春天来了，山上的花都开了。"),
        ("cp1251", "Пришла весна и всё расцвело"),
        ("cp1252", "Le café était déjà fermé"),
    ],
)
def test_common_encodings_are_read(read, encoding, text):
    assert cells(read(f"id,text\n1,{text}\n".encode(encoding))) == [["1", text]]


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1252", ["José"]),
        ("cp1252", ["naïve", "café", "Zoë"]),
        ("cp1252", ["it’s", "£5"]),
        ("cp1251", ["да", "Иван"]),
    ],
)
@pytest.mark.parametrize("rows", [3, 60])
def test_a_few_words_amid_english_keep_their_letters(read, encoding, words, rows):
    texts = [f"The reviewer wrote {words[n % len(words)]} in the margin" for n in range(rows)]
    assert cells(read("\n".join(["text", *texts]).encode(encoding))) == [[text] for text in texts]


@given(st.text(st.characters(codec="utf-8", exclude_categories=["Cc"])))
def test_valid_utf8_is_never_misread(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "utf8.txt"
    path.write_bytes(f"a{text}".encode())
    assert read_text(path) == f"a{text}"


def test_rows_are_numbered_as_in_a_spreadsheet(read):
    assert [number for number, _ in read('Title\nid,text\n1,"a\nb"\n\n2,c\n').rows] == [3, 5]


def test_a_value_that_looks_like_a_column_name_is_not_the_header(read):
    assert cells(read("kind,body\nimage,a\ntext,b\n")) == [["image", "a"], ["text", "b"]]


def test_commas_in_every_text_do_not_hide_the_separator(read):
    assert cells(read("no;body\n1;a, b\n2;c, d\n")) == [["1", "a, b"], ["2", "c, d"]]


def test_a_column_without_a_name_keeps_its_values(read):
    assert read(",id,text\n0,a,b\n").columns == ["column 1", "id", "text"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "id,text\n1,a\n2,b, c\n", "t.csv, row 3: has 3 cells, but the header has 2"),
        ("t.csv", "id,text,note\n1,a,\n2,b, c,\n", "row 3: has 4 cells"),
        ("t.csv", "id,text\n1,a\n2\n", "row 3: has 1 cell,"),
        ("t.csv", "text\nWell, yes\nNo, sir\n", "row 2: has 2 cells"),
        ("t.csv", 'id,text\n1,"a\n2,b\n', "row 2: a quote opens a cell"),
        ("t.csv", 'id,text\n1,"a\nb"\n2,"c\n3,"d"\n', "row 3 (line 4): a quote opens a cell"),
        ("t.csv", '"id,text\n1,a\n', "row 1: a quote opens a cell"),
        ("t.csv", "id,text,Text\n1,a,b\n", "row 1: two columns are named 'Text'"),
        ("t.csv", "id,text\n1,some words \0 and more\n", "line 2: holds a NUL"),
        ("t.csv", "\n,\n", "t.csv is empty"),
        ("t.csv", "id,text\n1," + "x" * (MAX_CELL_CHARACTERS + 1), "row 2: a cell is longer"),
        ("t.json", json.dumps([{"text": "x" * (MAX_CELL_CHARACTERS + 1)}]), "row 1: a cell is longer"),
        ("t.json", '[{"id": 1}, 2]', "row 2: is not an object"),
        ("t.json", "[" * 100_000, "nested too deep"),
        ("t.jsonl", '{"id": 1}\n{"id": 2, "id": 3}', "row 2: two columns are named 'id'"),
        ("t.jsonl", '{"id": 1}\n\n{"id": }', "line 3: is not valid JSON"),
        ("t.xlsx", "id,text", "is no XLSX workbook"),
        ("t.xls", "", "Save it as CSV"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_tables_are_refused_with_place_and_cause(read, name, content, message):
    with pytest.raises(CalibratorError) as caught:
        cells(read(content, name))
    assert message in str(caught.value)


def test_a_missing_column_lists_the_others(read):
    table = read("Sample ID,text\n1,a\n")
    assert (table.find("sample_id"), table.find("score")) == (0, None)
    with pytest.raises(CalibratorError, match=r"no column 'score'\. Its columns are: 'Sample ID', 'text'"):
        table.index("score")


def test_json_values_become_storable_text(read):
    table = read('[{"a": 1.10, "b": null, "c": "\\ud83d\\u0000"}, {"b": [1.5, "中"], "d": true}]', "t.json")
    assert cells(table) == [["1.10", "", "\ufffd\ufffd", ""], ["", '[1.5, "中"]', "", "true"]]


def test_a_workbook_is_read_from_the_sheet_with_the_expected_columns(read):
    rows = [["Title"], [], [None, "id", "text"], [None, 7.0, datetime(2025, 1, 2)], [None, "007"], [None, 2.5]]
    table = read(workbook(notes=[["a", "b"], [1, 2]], data=rows), "t.xlsx")
    assert table.source.endswith("sheet 'data'")
    assert list(table.rows) == [(4, ["7", "2025-01-02"]), (5, ["007", ""]), (6, ["2.5", ""])]


def test_rows_on_a_second_sheet_are_never_dropped(read):
    sheets = {name: [["ID", "Text"], [name, "An essay"]] for name in ("4a", "4b")}
    with pytest.raises(CalibratorError, match="the sheets '4a' and '4b' have the same columns"):
        read(workbook(**sheets), "t.xlsx")


cell = st.text(st.sampled_from(',;\t"\n |a中\u2028') | st.characters(codec="utf-8", exclude_categories=["Cc"]))


@given(st.lists(cell, min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_any_text_survives_csv_and_json_lines(read, texts, separator):
    rows = [[str(i), text] for i, text in enumerate(texts)]
    csv.writer(file := io.StringIO(), delimiter=separator).writerows([["id", "text"], *rows])
    assert cells(read(file.getvalue())) == rows
    lines = "\n".join(json.dumps({"id": i, "text": text}, ensure_ascii=False) for i, text in rows)
    assert cells(read(lines, "t.jsonl")) == rows


@pytest.mark.parametrize(
    ("text", "number"), [(" 4 ", 4), ("４．５", 4.5), ("3,5", 3.5), ("0,125", 0.125), ("−2", -2), ("1e2", 100)]
)
def test_numbers_are_read_as_people_type_them(text, number):
    assert parse_number(text) == number


@pytest.mark.parametrize("text", ["", "NA", "nan", "inf", "1e999", "1_0", "4²", "4/5", "1,234", "1,2,3"])
def test_anything_else_is_no_number(text):
    assert parse_number(text) is None


def test_files_that_cannot_be_read_are_named(tmp_path):
    (tmp_path / "large").write_text("12345")
    for name, message in [("gone", "does not exist"), (".", "is a folder"), ("large", "is larger than")]:
        with pytest.raises(CalibratorError, match=message):
            read_text(tmp_path / name, limit=4)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "out.txt"
    with write_atomically(path) as temporary:
        temporary.write_text("old")
    with pytest.raises(CalibratorError, match="written: Disk full"), write_atomically(path) as temporary:
        temporary.write_text("half")
        raise OSError(28, "Disk full")
    assert path.read_text() == "old"
    assert list(tmp_path.iterdir()) == [path]

from dataclasses import replace

import pytest

from calibrator.core.errors import CalibratorError
from calibrator.core.sample import Sample, SampleSource
from calibrator.files.samples import guess_source, load_samples

LONG = "Plans the week's deliveries and answers for the drivers."


@pytest.fixture
def load(tmp_path):
    def load(content, **columns):
        (tmp_path / "s.csv").write_text(content, encoding="utf-8")
        return load_samples(SampleSource(path="s.csv", **columns), tmp_path)

    return load


def test_a_bare_string_is_the_path():
    assert SampleSource.model_validate("s.csv") == SampleSource(path="s.csv", text="text")


def test_other_columns_are_attributes_and_one_text_column_is_untouched(load):
    assert load("ID,Text,topic\n007 ,  a poem ,sea\n") == [
        Sample("007", "  a poem ", {"topic": "sea"}, None, (("text", "  a poem "),))
    ]


def test_samples_without_an_id_column_are_numbered(load):
    assert [sample.id for sample in load("text\na\n\nb\n")] == ["1", "2"]


def test_several_text_columns_are_labelled_without_the_empty_ones(load):
    content = "code,Title,duties,firm,pay\nA,Cook,Cooks,Inn,1\nB,Clerk,,,2\n"
    samples = load(content, id="code", text=["title", "duties"], attributes=["pay"], group="firm")
    assert dict(samples[0].parts) == {"title": "Cook", "duties": "Cooks"}
    assert [replace(sample, parts=()) for sample in samples] == [
        Sample("A", "title: Cook\nduties: Cooks", {"pay": "1"}, "Inn"),
        Sample("B", "title: Clerk", {"pay": "2"}, None),
    ]


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("id,text\n1,a\n2,b\n1,c\n", {}, "row 4: the id '1' is also on row 2"),
        ("id,text\n1,a\n ,b\n", {}, "row 3: the id, in column 'id', is empty"),
        ("id,text\n1, \n", {}, "row 2: there is no text in 'text'"),
        ("id,text\n", {}, "no samples"),
        ("", {}, "is empty"),
        ("id,body\n1,a\n", {}, "no column 'text'"),
        ("id,text\n1,a\n", {"id": "code"}, "no column 'code'"),
    ],
)
def test_bad_samples_are_refused(load, content, columns, message):
    with pytest.raises(CalibratorError, match=message):
        load(content, **columns)


@pytest.mark.parametrize(
    ("content", "id_column", "text"),
    [
        (f"id,text,note\n1,a,{LONG}\n", "id", ("text",)),
        (
            f"group_id,Essay ID,question,answer\n1,1,{LONG},{LONG}\n1,2,{LONG},{LONG}\n",
            "Essay ID",
            ("question", "answer"),
        ),
        ("编号,类别,作文\n1,甲,春天来了\n", "编号", ("作文",)),
        (f"idx,essay\n0,{LONG}\n7,{LONG}\n", "idx", ("essay",)),
        ("paid,link,review\n12345.67,https://example.org/a,Fine\n", None, ("review",)),
    ],
)
def test_likely_columns_are_guessed(tmp_path, content, id_column, text):
    path = tmp_path / "s.csv"
    path.write_text(content, encoding="utf-8")
    source = guess_source(path)
    assert (source.id, source.text) == (id_column, text)


@pytest.mark.parametrize(
    ("column", "groups", "guessed"),
    [
        ("Prompt ID", 50, "Prompt ID"),
        ("题目", 40, "题目"),
        ("group", 3, None),
        ("prompt", 100, None),
        ("city", 50, None),
    ],
)
def test_many_shared_prompts_are_guessed_to_be_groups(tmp_path, column, groups, guessed):
    path = tmp_path / "s.csv"
    path.write_text("\n".join([f"text,{column}", *(f"Answer {n},p{n % groups}" for n in range(100))]), encoding="utf-8")
    assert guess_source(path).group == guessed

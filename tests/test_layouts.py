"""No layout of ratings or comparisons is guessed: it is certain, or each reading is offered with its options."""

import json
import shlex

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import calibrator as api
from calibrator.core.errors import CalibratorError, Remedy
from calibrator.core.layout import Layout
from calibrator.core.rubric import Rubric
from calibrator.files.comparisons import read_comparisons
from calibrator.files.ratings import read_ratings_file
from calibrator.workbench import Workbench
from tests.scenarios import NOWHERE, calibrator, make_project, read_ratings

MARKS = {("p", "ann"): 4, ("p", "bo"): 2, ("q", "ann"): 1, ("q", "bo"): 5}
TONE = {(*key, "tone"): mark for key, mark in MARKS.items()}


@pytest.fixture
def file(tmp_path):
    def write(content):
        path = tmp_path / ("r.csv" if isinstance(content, str) else "r.json")
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
        return path

    return write


def cells(path, dimensions=(), **layout):
    levels = [{"name": name, "definition": "?", "levels": {1: "a", 5: "b"}} for name in dimensions]
    table = read_ratings_file(path, Rubric(name="r", dimensions=levels) if levels else None, Layout(**layout)).table
    return {(r.sample_id, r.rater, r.dimension): r.label or r.score for r in table.dropna(subset="score").itertuples()}


def offered(path, dimensions=()):
    with pytest.raises(CalibratorError) as refusal:
        cells(path, dimensions)
    assert refusal.value.remedy is Remedy.CHOOSE_READING
    return [dict(options) for _, options in refusal.value.example[0].all]


def lines(header, row):
    return "\n".join([header, *(row(sample, rater, mark) for (sample, rater), mark in MARKS.items())])


def by_sample(record):
    return [record(sample, {r: mark for (s, r), mark in MARKS.items() if s == sample}) for sample in "pq"]


def annotation(rater, mark, cancelled=False):
    results = [{"from_name": "tone", "value": {"rating": mark}}, {"from_name": "why", "value": {"text": ["Dull."]}}]
    return {"completed_by": {"id": 7, "email": rater}, "was_cancelled": cancelled, "result": results}


EXPORTS = {
    "Label Studio, CSV": lines(
        "agreement,annotation_id,annotator,id,lead_time,tone",
        lambda s, r, m: f'50,{m},{r},{s},3.5,"[{{""rating"":{m}}}]"',
    )
    + "\n0,,,z,,",
    "Label Studio, JSON": by_sample(
        lambda s, marks: {
            "id": ord(s),
            "project": 3,
            "data": {"id": s, "tags": ["x", "y", "z"], "gone": None},
            "annotations": [*(annotation(*own) for own in marks.items()), annotation("cy", 3, cancelled=True)],
        }
    ),
    "Argilla, flat": by_sample(
        lambda s, marks: {
            "id": s,
            "tone.responses": [*marks.values(), 3],
            "tone.responses.users": [*marks, "cy"],
            "tone.responses.status": ["submitted", "submitted", "discarded"],
            "tone.suggestion": 2,
            "tone.suggestion.score": 0.4,
            "comment.responses": ["Dull."],
            "comment.responses.users": ["ann"],
        }
    ),
    "Argilla, nested": by_sample(
        lambda s, marks: {
            "id": s,
            "fields": {"text": "Hello."},
            "responses": {"tone": [{"value": mark, "user_id": rater} for rater, mark in marks.items()]},
        }
    ),
    "MTurk, columns": lines(
        "HITId,WorkerId,AssignmentStatus,WorkTimeInSeconds,Input.id,Answer.tone,Answer.comments,Approve,Reject",
        lambda s, r, m: f"H{s},{r},Approved,{m}0,{s},{m},Fine",
    )
    + "\nHp,cy,Rejected,2,p,1,",
    "MTurk, JSON answers": lines(
        "HITId,WorkerId,Answer.taskAnswers", lambda s, r, m: f'{s},{r},"[{{""tone"":""{m}""}}]"'
    ),
    "Google Forms, grid": "Timestamp,Your name,Years taught,tone [p],tone [q]\n1/2 9:00,ann,12,4,1\n1/2 9:05,bo,3,2,5",
    "Qualtrics, matrix": "StartDate,Status,Progress,Q1,Q2_1,Q2_2\n"
    "Start Date,Response Type,Progress,Your name,tone - p,tone - q\n"
    + ",".join(['"{""ImportId"":""x""}"'] * 6)
    + "\n1/2,Survey Preview,100,me,3,3\n1/2,IP Address,100,ann,4,1\n1/2,IP Address,100,bo,2,5",
}


@pytest.mark.parametrize("name", EXPORTS)
def test_a_known_export_is_read_unasked_and_named(file, name):
    path = file(EXPORTS[name])
    assert cells(path) == cells(path, ["tone", "depth"]) == TONE
    assert f"as an export from {name.partition(',')[0]}: 4 ratings" in read_ratings_file(path).read[0]


def test_rows_that_are_left_out_are_counted_with_the_reason(file):
    said = read_ratings_file(file(EXPORTS["Label Studio, JSON"])).read[-1]
    assert said == "Left out: 4 rows skipped by the annotator; 4 rows with no rating."
    said = read_ratings_file(file("id,rater,score\n1,a,4\n1,a,4\n1,b,\n")).read[-1]
    assert said == "Left out: 1 empty or failed rating; 1 repeat of a rating."


def test_label_studios_choices_and_ratings_are_both_read(file):
    results = [{"from_name": "tone", "value": {"rating": 4}}, {"from_name": "kind", "value": {"choices": ["poem"]}}]
    path = file([{"id": 1, "annotations": [{"completed_by": 9, "result": results}]}, {"id": 2, "annotations": []}])
    assert cells(path) == {("1", "9", "tone"): 4, ("1", "9", "kind"): "poem"}


def test_a_judges_turns_are_samples(file):
    rows = [
        {"question_id": 1, "model": "m", "judge": ["big", f"prompt {turn}"], "score": score, "turn": turn}
        for turn, score in ((1, 3), (2, 9), (3, -1))
    ]
    assert cells(file(rows)) == {("1 (m, 1)", "big", "score"): 3, ("1 (m, 2)", "big", "score"): 9}


@pytest.mark.parametrize(
    ("content", "right", "dimension"),
    [
        (lines("item,model,score", lambda s, r, m: f"{s},{r},{m}"), {"rater_column": "model"}, "score"),
        (
            lines("Poem,Who,tone", lambda s, r, m: f"{s},{r},{m}"),
            {"sample_column": ["Poem"], "rater_column": "Who"},
            "tone",
        ),
        (lines("Poem,rater,tone", lambda s, r, m: f"{s},{r},{m}"), {"sample_column": ["Poem"]}, "tone"),
        ("who,p,q\nann,4,1\nbo,2,5", {"raters_in_rows": True, "rater_column": "who"}, "score"),
        ("title,ann,bo\np,4,2\nq,1,5", {"sample_column": ["title"]}, "score"),
        ("id,ann,bo,sure\np,4,2,0.9\nq,1,5,0.6", {"score_columns": ["ann", "bo"]}, "score"),
        ("id,ann,bo,sure\np,4,2,90\nq,1,5,60", {"score_columns": ["ann", "bo"]}, "score"),
        (by_sample(lambda s, marks: {"id": s, "marks": marks}), {"score_columns": ["marks.{rater}"]}, "score"),
        (
            by_sample(lambda s, marks: {"id": s, "a": 1, "b": 2, "by": [{"name": r, "tone": marks[r]} for r in marks]}),
            {"rater_column": "by.name", "score_columns": ["by.{dimension}"]},
            "tone",
        ),
        (
            [{"id": s, "judge": [r, s], "score": mark} for (s, r), mark in MARKS.items()],
            {"rater_column": "judge.0"},
            "score",
        ),
    ],
)
def test_an_unclear_file_stops_and_offers_the_options_that_read_it(file, content, right, dimension):
    path = file(content)
    assert right in offered(path)
    assert cells(path, **right) == {(*key, dimension): mark for key, mark in MARKS.items()}


@pytest.mark.parametrize(
    ("text", "dimensions", "right"),
    [
        ("学生,老师,创意,条理,评语\n甲,王,4,2,不错\n乙,李,1,5,再改改", ["创意", "条理"], {"rater_column": "老师"}),
        ("id,clarity,depth\np,4,2\nq,1,5", ["clarity", "depth"], {"score_columns": ["{dimension}"]}),
        ("id,ann_x1,ann_y1,gpt_4_x1,gpt_4_y1\np,1,2,3,4", ["x1", "y1"], {"score_columns": ["{rater}_{dimension}"]}),
    ],
)
def test_a_rubric_makes_certain_what_headers_leave_open(file, text, dimensions, right):
    path = file(text)
    assert right in offered(path)
    assert cells(path, dimensions) == cells(path, **right)
    assert {key[2] for key in cells(path, dimensions)} == set(dimensions)


def test_what_is_said_of_a_rating_is_no_rater(file):
    path = file("id,ann,bo,bo_confidence,latency\np,4,2,3,2\nq,1,5,4,1")
    assert cells(path) == {(*key, "score"): mark for key, mark in MARKS.items()}
    assert "Not read as scores: bo_confidence, latency." in read_ratings_file(path).read


def test_a_verdict_that_is_an_object_is_a_raters_column(file):
    path = file([{"id": "p", "ann": 4, "judge": {"score": 2, "reason": "Dull."}}])
    assert cells(path, **offered(path)[0]) == {("p", "ann", "score"): 4, ("p", "judge.score", "score"): 2}


@pytest.mark.parametrize("first", ["ResponseId", "Timestamp,essay_id"])
def test_a_plain_table_with_one_of_a_surveys_headers_is_no_survey(file, first):
    time = "9:00," * first.count(",")
    assert cells(file(f"{first},ann,bo\n{time}p,4,2\n{time}q,1,5")) == {(*k, "score"): m for k, m in MARKS.items()}


def test_a_list_of_scores_has_a_rater_at_each_position(file):
    path = file([{"id": "p", "marks": [4, 2]}, {"id": "q", "marks": [1]}])
    assert cells(path, **offered(path)[0]) == {("p", "1", "marks"): 4, ("p", "2", "marks"): 2, ("q", "1", "marks"): 1}


@settings(max_examples=15, deadline=None)
@given(st.lists(st.lists(st.integers(1, 5), min_size=3, max_size=3), min_size=1, max_size=4))
def test_raters_in_rows_and_nested_lists_give_the_ratings_of_the_long_file(tmp_path_factory, marks):
    path = tmp_path_factory.mktemp("layout") / "r.json"
    expected = {(f"Essay {n}", f"m{r}", "tone"): mark for r, own in enumerate(marks) for n, mark in enumerate(own)}
    path.write_text(
        json.dumps(
            [{"marker": f"m{r}"} | {f"Essay {n}: tone": m for n, m in enumerate(own)} for r, own in enumerate(marks)]
        )
    )
    assert cells(path) == expected
    nested = [
        {"by": f"m{r}", "all": [{"of": f"Essay {n}", "tone": m} for n, m in enumerate(own)]}
        for r, own in enumerate(marks)
    ]
    path.write_text(json.dumps(nested))
    assert cells(path, sample_column="all.of", rater_column="by", score_columns="all.{dimension}") == expected


def test_the_terminal_offers_options_that_can_be_pasted_and_says_what_it_read_first(file):
    path = file(lines('"Poem, or song",rater,tone', lambda s, r, m: f"{s},{r},{m}"))
    options = shlex.split(calibrator("analyze", path).stderr.splitlines()[1].partition(": ")[2])
    for command in ("analyze", "summarize"):
        assert calibrator(command, path, *options).stdout.startswith("Read r.csv: 4 ratings.\n  2 samples")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_python_takes_a_list_of_dicts_and_the_same_options():
    rows = [{"poem": s, "by": {"name": r}, "score": mark} for (s, r), mark in MARKS.items()]
    with pytest.raises(CalibratorError, match=r"(?s)The list.*sample_column=\['poem'\]"):
        api.analyze(rows)
    frame = api.analyze(rows, sample_column="poem", rater_column="by.name")
    assert "2 raters, from column 'by.name': ann, bo." in frame.attrs["read"]


def test_ids_that_match_almost_nothing_are_refused():
    ratings = [{"id": n, "ann": n % 5 + 1, "bo": n % 4 + 1} for n in range(20)]
    other = [{"id": n, "score": 3} for n in range(18, 38)]
    with pytest.raises(CalibratorError, match="has 2 of the 20 rated samples"):
        api.analyze(ratings, samples=other)
    with pytest.raises(CalibratorError, match=r"match almost none.*labels_layout="):
        api.summarize(ratings, labels=other)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("model_a,model_b,reply_a,reply_b,winner\nx,y,.,.,model_a\nx,y,.,.,model_b\nx,y,.,.,tie (bothbad)", {}),
        ("model_a,model_b,winner_model_a,winner_model_b,winner_tie\nx,y,1,0,0\nx,y,0,1,0\nx,y,0,0,1", {}),
        ("model_1,model_2,g1_winner,g2_winner\nx,y,model_1,model_1\nx,y,model_2,model_2\nx,y,model_1,model_2", {}),
        ("generator_1,generator_2,output_1,output_2,preference\nx,y,.,.,1.02\nx,y,.,.,2.0\nx,y,.,.,0", {}),
        ("left,right,winner\nx,y,left\nX,y,Y\nx,y,tie", {}),
        ("a,b,pick\nx,y,0\nx,y,1\nx,y,0.5", {"winner": ["pick"], "winner_values": ["0", "1"]}),
        ("a,b,v\nx,y,{'w': 'x'}\nx,y,{'w': 'b'}\nx,y,{'w': 'draw'}", {"winner": ["v.w"]}),
    ],
)
def test_each_way_of_writing_a_winner(file, text, options):
    comparisons = read_comparisons(file(text), **options).comparisons
    assert [own[:3] for own in comparisons] == [("x", "y", "a"), ("x", "y", "b"), ("x", "y", "tie")]


def test_an_unclear_winner_is_asked_about(file):
    path = file("a,b,pick\nx,y,0\nx,y,1")
    assert "--winner pick" in calibrator("rank", path).stderr
    assert "--winner pick --winner-values 1,0" in calibrator("rank", path, "--winner", "pick").stderr


def test_items_that_differ_in_case_stay_apart_if_they_are_compared(file):
    found = read_comparisons(file("a,b,winner\nxK,xk,xk"))
    assert found.comparisons[0][:3] == ("xK", "xk", "b")
    assert "kept apart" in found.notes[0]


def test_a_project_takes_the_options_from_its_settings_and_from_an_import(tmp_path):
    folder = make_project(tmp_path / "p", NOWHERE, 20, human_ratings="people.csv")
    ids = [row["id"] for row in read_ratings(folder / "samples.csv")]
    (folder / "people.csv").write_text("\n".join(["Poem,rater,Q7", *(f"{id_},ann,3" for id_ in ids)]))
    refusal = calibrator("run", folder).stderr
    assert "`human_ratings_layout` in calibrator.yaml" in refusal
    assert '{"sample_column": ["Poem"]}' in refusal

    layout = Layout(sample_column="Poem", score_columns="Q7")
    Workbench(folder).change_settings(human_ratings_layout=layout)
    assert Workbench(folder).import_ratings(folder / "people.csv", layout).counts["unchanged"] == 20
    assert {rating[:4] for rating in Workbench(folder).people_ratings()} == {(id_, "ann", "clarity", 3) for id_ in ids}
    assert "20 samples, from column 'Poem'" in Workbench(folder).people_read()[1]

    (tmp_path / "other.csv").write_text(
        "\n".join(["id,rater,score", *(f"{id_},bo,3" for id_ in [ids[0], *"abcdefgh"])])
    )
    with pytest.raises(CalibratorError, match="only 1 of its 9 ids"):
        Workbench(folder).import_ratings(tmp_path / "other.csv")
    (tmp_path / "other.csv").write_text(f"id,rater,score\n{ids[0]},bo,3")
    Workbench(folder).import_ratings(tmp_path / "other.csv")
    assert len(Workbench(folder).people_ratings()) == 21


def wide(header, row):
    """Two raters who mostly agree, on 25 samples."""
    return "\n".join([header, *(f"s{n},{row(n, n % 5 + 1, min(n % 5 + 1 + (n % 3 == 0), 5))}" for n in range(25))])


@pytest.mark.parametrize(
    ("third", "cell"),
    [
        ("prompt_style", lambda n, a, b: n // 5 + 1),
        ("delta", lambda n, a, b: b - a + 0.0),
        ("both", lambda n, a, b: (a + b) / 2),
        ("Agreed mark", lambda n, a, b: b),
        ("终评", lambda n, a, b: a),
    ],
)
def test_a_column_that_is_made_of_the_raters_or_unrelated_to_them_is_asked_about(file, third, cell):
    path = file(wide(f"id,ann,bo,{third}", lambda n, a, b: f"{a},{b},{cell(n, a, b)}"))
    readings = offered(path)
    assert (readings[0], readings[-1]) == ({"score_columns": ["ann", "bo"]}, {"score_columns": ["ann", "bo", third]})


def test_a_flag_for_matching_verdicts_is_asked_about(file):
    path = file(wide("id,human,gpt,correct", lambda n, a, b: f"{a > 2},{n % 2 > 0},{(a > 2) == (n % 2 > 0)}"))
    assert offered(path)[0] == {"score_columns": ["human", "gpt"]}


@pytest.mark.parametrize(
    ("third", "cell"),
    [("gpt", lambda n, a: n // 5 + 1), ("cy", lambda n, a: 6 - a), ("teacher_grade", lambda n, a: a)],
)
def test_a_poor_rater_or_one_who_gives_grades_is_a_rater(file, third, cell):
    read = cells(file(wide(f"id,ann,bo,{third},班级", lambda n, a, b: f"{a},{b},{cell(n, a)},{n % 3 + 1}")))
    assert {rater for _, rater, _ in read} == {"ann", "bo", third}


def test_a_level_on_which_raters_differ_is_a_dimension(file):
    path = file(lines("id,rater,tone,reading_level,class_level", lambda s, r, m: f"{s},{r},{m},{m},{ord(s) % 2}"))
    assert {name for *_, name in cells(path)} == {"tone", "reading_level"}


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        ("answer_relevancy,context_recall,length_ok", "{dimension}"),
        ("ann_tone,bo_tone,ann_depth", "{rater}_{dimension}"),
    ],
)
def test_headers_that_end_in_several_qualities_are_not_taken_for_raters(file, names, pattern):
    assert {"score_columns": [pattern]} in offered(file(wide(f"id,{names}", lambda n, a, b: f"{a},{b},{a}")))


@pytest.mark.parametrize(
    ("header", "sample"), [("id,essay_id,rater,tone", "essay_id"), ("序号,学生,评委,tone", "学生")]
)
def test_ids_that_number_the_ratings_are_asked_about(file, header, sample):
    path = file(lines(header, lambda s, r, m: f"{m},{s},{r},{m}"))
    assert offered(path)[0] == {"sample_column": [sample]}
    assert cells(path, sample_column=sample) == TONE


@pytest.mark.parametrize(
    "own",
    ["ID,Start time,Completion time,Email", "序号,提交答卷时间,所用时间,姓名"],
    ids=["Microsoft Forms", "Wenjuanxing"],
)
def test_a_forms_numbered_responses_are_not_samples(file, own):
    path = file(f"{own},p,q\n1,9:00,9:05,ann,4,1\n2,9:10,9:15,bo,2,5")
    turned = next(options for options in offered(path) if options.get("raters_in_rows"))
    assert {key[:2]: mark for key, mark in cells(path, **turned).items()} == MARKS


def test_python_names_tables_in_memory_and_not_their_files():
    rows = [{"id": n, "gpt": n % 5, "ann": n % 4} for n in range(12)]
    labels = [{"id": n, "rater": name, "score": n % 5} for n, name in enumerate(["bo", "Bo"] * 4)]
    with pytest.warns(UserWarning, match="the list|Not corrected") as caught:
        read = api.summarize(rows, labels=labels).attrs["read"]
    assert read[0] == "Read the list: 24 ratings."
    assert "the list: 'bo' and 'Bo' are read as one name." in [str(own.message) for own in caught]
    assert {own.filename for own in caught} == {__file__}


@pytest.mark.parametrize("kind", ["name", "key"])
def test_a_tracing_tools_kinds_of_score_are_not_pooled(file, kind):
    path = file(f"id,traceId,{kind},value\ns1,p,tone,4\ns2,p,harm,1\ns3,q,tone,5\ns4,q,harm,2")
    read = {(sample, name): mark for (sample, _, name), mark in cells(path, **offered(path)[0]).items()}
    assert read == {("p", "tone"): 4, ("p", "harm"): 1, ("q", "tone"): 5, ("q", "harm"): 2}

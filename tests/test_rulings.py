"""The owner's rulings, and people's comments."""

import csv
import re

import openpyxl
import pytest

import calibrator as api
from calibrator.core.errors import CalibratorError
from calibrator.core.rubric import Rubric
from calibrator.core.rulings import OWNER, Answer
from calibrator.files.ratings import read_ratings as read_ratings_table
from calibrator.workbench import Workbench, jobs
from tests import scenarios
from tests.browser import wait_until
from tests.loopback import Failure
from tests.scenarios import calibrator, calibrator_json, essay_number, make_project, read_ratings, truth, verdict
from tests.test_starters_in_the_app import drawn

RULE = "A poem is judged like any other essay."
QUESTION = "=Does rhyme count?"
SPLIT = "Wording and order are two things."
SETTINGS = {"count": 60, "edits": {"align": False, "candidates": 2}, "stop": {"patience": 1}}


def asks_for_questions(call):
    return call.model == "writer" and '"questions"' in call.system


def needs_the_rule(call):
    """Judge b misreads poetry until it is told the rule, which the proposer never finds."""
    if asks_for_questions(call):
        doubts = [{"sample": int(n), "why": "It is clear."} for n in re.findall(r"Sample (\d+):", call.user)]
        return {"questions": [QUESTION], "doubts": [{"sample": 999, "why": "Unseen."}, *doubts], "split": SPLIT}
    if call.model == "writer":
        return scenarios.rewordings("Fairly okay.")
    number = essay_number(call)
    wrong = call.model == "judge-b" and scenarios.topic(number) == "poetry" and RULE not in call.system
    return verdict((truth(number) + 1) % 5 + 1 if wrong else truth(number))


def stalled(folder, server, **settings):
    server.answer = needs_the_rule
    project = make_project(folder, server.url, **SETTINGS | settings)
    assert Workbench(project).run("auto").status == "plateau"
    return project


def write_rows(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def rate_all(folder):
    rows = [{"id": f"{n:03}", "rater": "x", "clarity": truth(n), "评语": f"评语{n}。"} for n in range(60)]
    write_rows(folder / "people.csv", rows)


def test_a_filled_worksheet_becomes_an_edit_that_ends_the_stall(tmp_path, server):
    project, sheet = stalled(tmp_path, server), tmp_path / "sheet.csv"
    assert not any(map(asks_for_questions, server.calls))

    _, written = calibrator_json("worksheet", project, "--out", sheet)
    assert (written["cases"], written["questions"], written["splits"]) == (12, 1, {"clarity": SPLIT})
    assert [(spend["purpose"], spend["calls"]) for spend in written["spend"]] == [("questions", 1)]
    *cases, question = rows = read_ratings(sheet)
    work = [sample.id for sample in Workbench(project).split("work")]
    poems = {id_ for id_ in work if int(id_) % 3 == 0}
    assert {row["sample_id"] for row in cases[: len(poems)]} == poems
    assert {row["sample_id"] for row in cases} <= set(work)
    assert len({row["scores"] for row in cases[:3]}) == 3
    assert "It reads as a" in cases[0]["scores"]
    assert question["question"] == f"'{QUESTION}"

    ruled = {row["sample_id"]: truth(int(row["sample_id"])) for row in cases[:2]}
    for row in cases[:2]:
        # As Excel saves an id such as 007.
        row.update(level=ruled[row["sample_id"]], sample_id=int(row["sample_id"]))
    cases[0]["reason"], question["reason"] = RULE, "No."
    said = calibrator("worksheet", project, "--import", write_rows(sheet, rows)).stdout
    assert "Read rulings on 2 cases and 1 question. Rows left blank: 10." in said
    assert calibrator_json("worksheet", project, "--import", sheet)[1]["new"] == 0
    assert "not overwritten" in calibrator("worksheet", project, "--out", sheet).stderr

    workbench = Workbench(project)
    assert workbench.agenda().questions == []
    assert not {case.sample.id for case in workbench.agenda().cases} & set(ruled)
    workbench.run("later")
    [proposal] = workbench.waiting()
    assert (proposal.kind, proposal.trial.is_worth_keeping, workbench.version().number) == ("rulings", True, 1)
    assert proposal.after.rules == (RULE, f"{QUESTION} No.")
    assert {a.sample: a.score for a in proposal.after.anchors if a.level_from == OWNER} == ruled

    run = workbench.run("auto")
    assert (run.status, run.version, workbench.current_run()) == ("converged", 2, run)
    assert (workbench.people_ratings(), run.sealed.all_rated, run.sealed.gains_with_people) == ([], {}, {})

    first, level = next(iter(ruled.items()))
    workbench.rule([Answer("clarity", first, score=level % 5 + 1, reason="Poems differ.")])
    workbench.run("later")
    [changed] = workbench.waiting()
    assert changed.after.rules == (f"{QUESTION} No.", "Poems differ.")
    assert [a.score for a in changed.after.anchors if a.sample == first] == [level % 5 + 1]


def test_an_import_with_any_fault_names_the_row_and_stores_nothing(tmp_path, server):
    project, sheet = stalled(tmp_path, server), tmp_path / "sheet.csv"
    calls = len(server.calls)
    calibrator("worksheet", project, "--out", sheet, "--no-questions")
    assert len(server.calls) == calls
    assert "holds no ruling" in calibrator("worksheet", project, "--import", sheet).stderr
    first, second, *_ = read_ratings(sheet)
    first |= {"level": "2", "comment": ""}
    sealed = Workbench(project).split("sealed")[0]
    faults = {
        "'7' is not a level of clarity": {"level": "7"},
        "'2.5' is not a level": {"level": "2.5"},
        "'good' is not a level": {"level": "good"},
        "a reason but no level": {"reason": "Muddled."},
        "no dimension 'style'": {"level": "2", "dimension": "style"},
        "is not a work sample": {"level": "2", "sample_id": sealed.id, "text": ""},
        "no work sample has this text": {"level": "2", "text": sealed.text},
        "column 'comment' is not read": {"comment": "A 3, I think."},
        "another answer": {**first, "level": "3"},
        "A question takes a sentence": {"sample_id": "", "text": "", "question": "Why?", "level": "2"},
    }
    for cause, cells in faults.items():
        result = calibrator("worksheet", project, "--import", write_rows(sheet, [first, second | cells]))
        assert (result.exit_code, "row 3: " in result.stderr, cause in result.stderr) == (1, True, True), result.stderr
    assert Workbench(project).rulings() == []


def test_a_workbook_keeps_text_as_text_and_is_written_even_if_the_proposer_fails(tmp_path, server):
    project, sheet = stalled(tmp_path, server), tmp_path / "sheet.xlsx"
    server.answer = lambda call: Failure(400)
    assert "proposer" in calibrator("worksheet", project, "--out", sheet).stderr
    assert openpyxl.load_workbook(sheet).active.max_row == 13

    server.answer = needs_the_rule
    table = api.Project(project)
    with pytest.warns(UserWarning, match=SPLIT):
        frame = table.worksheet(sheet)
    book = openpyxl.load_workbook(sheet)
    assert (book.active["D14"].value, book.active["D14"].data_type) == (QUESTION, "s")
    book.active["E2"] = 4
    book.save(sheet)
    frame.loc[12, "reason"] = "否。"
    assert table.rule(sheet) == {"cases": 1, "questions": 0, "blank": 12, "new": 1}
    assert table.rule(frame) == {"cases": 0, "questions": 1, "blank": 12, "new": 1}
    assert [ruling.answer for ruling in Workbench(project).rulings()] == [
        Answer("clarity", frame["sample_id"][0], score=4),
        Answer("clarity", question=QUESTION, reason="否。"),
    ]


def test_questions_keep_to_the_budget(tmp_path, server):
    project = stalled(tmp_path, server)
    Workbench(project).change_settings(budget={"tokens": 10})
    result = calibrator("worksheet", project, "--out", tmp_path / "sheet.csv")
    assert (result.exit_code, "budget" in result.stderr) == (0, True)
    assert not any(map(asks_for_questions, server.calls))


def test_the_proposer_reads_comments_and_rulings_and_its_doubts_change_no_rating(tmp_path, server):
    rate_all(tmp_path)
    workbench = Workbench(stalled(tmp_path, server, human_ratings="people.csv"))
    commented = {n for call in server.calls for n in re.findall(r"People gave \d\. 评语(\d+)。", call.user)}
    assert commented
    assert {f"{int(n):03}" for n in commented} <= {sample.id for sample in workbench.split("work")}

    ratings, figures = list(workbench.people_ratings()), workbench.against_people("clarity", workbench.version())
    workbench.ask_for_questions()
    doubted = [case for case in workbench.agenda().cases if case.doubt]
    assert len(doubted) == 3
    sample = doubted[0].sample
    assert doubted[0].outcomes["people"][:2] == (truth(int(sample.id)), f"评语{int(sample.id)}。")
    level = truth(int(sample.id)) % 5 + 1
    workbench.rule([Answer("clarity", sample.id, score=level, reason="It rambles.")])
    assert list(workbench.people_ratings()) == ratings

    server.calls.clear()
    run = workbench.run("auto")
    assert [p.status for p in workbench.proposals() if p.kind == "rulings"] == ["rejected"]
    told = f"This is a {level}:\n```\n{sample.text}\n```\nBecause:\n```\nIt rambles."
    assert any(told in call.user for call in server.calls if call.model == "writer")
    assert workbench.against_people("clarity", workbench.version()) == figures
    assert workbench.run("auto") == run

    samples = tmp_path / "samples.csv"
    samples.write_text(samples.read_text().replace(sample.text, f"{sample.text} Revised."))
    assert Workbench(tmp_path).rulings() == []


def test_the_owners_anchors_span_the_scale_within_the_limit(tmp_path, server):
    server.answer = scenarios.agreeing
    workbench = Workbench(make_project(tmp_path, server.url, count=60, edits={"max_anchors": 2}))
    assert workbench.run().status == "converged"
    ids = [sample.id for sample in workbench.split("work")[:3]]
    workbench.rule([Answer("clarity", id_, score=score) for id_, score in zip(ids, (1, 1, 5), strict=True)])
    with pytest.raises(CalibratorError, match="not a work sample"):
        workbench.rule([Answer("clarity", workbench.split("check")[0].id, score=1)])
    workbench.run()
    [proposal] = workbench.waiting()
    assert [anchor.score for anchor in proposal.after.anchors] == [1, 5]
    assert "no room" in proposal.why
    workbench.reject(proposal.id)
    assert workbench.run().status == "converged"


@pytest.mark.parametrize(
    ("text", "reasons"),
    [
        ("sample_id,rater,dimension,score,Comment\n1,x,a,2,Thin.\n2,x,a,3,\n", ["Thin.", ""]),
        ("id,rater,a,b,a_comment,b评语\n1,x,2,3,Thin.,好\n", ["Thin.", "好"]),
        ("id,rater,a,b,理由\n1,x,2,3,好\n", ["好", "好"]),
        ("id,x:a,y:a,x:reason,y:reason\n1,2,3,Thin.,Fine.\n", ["Thin.", "Fine."]),
    ],
)
def test_a_comment_column_gives_the_ratings_reason(tmp_path, text, reasons):
    (tmp_path / "people.csv").write_text(text, encoding="utf-8")
    rubric = Rubric.model_validate(scenarios.rubric(["a", "b"]))
    assert list(read_ratings_table(tmp_path / "people.csv", rubric)["reason"]) == reasons


def test_the_terminal_offers_rulings_before_drafting_and_at_a_stall(tmp_path, server, monkeypatch):
    monkeypatch.setattr("calibrator.cli.terminal.at_a_terminal", lambda: True)
    server.answer = needs_the_rule
    headless = calibrator("run", make_project(tmp_path / "auto", server.url, **SETTINGS), "--approve", "auto")
    assert (headless.exit_code, "Rule on" in headless.stdout) == (4, False)

    project = make_project(tmp_path / "asked", server.url, **SETTINGS)
    typed = ["n", "r", "", "y", "y", RULE, "9", "", "done", "a"]
    result = calibrator("run", project, input="\n".join(typed) + "\n")
    assert result.stdout.index("Before edits are drafted") < result.stdout.index("The run has stalled")
    assert (result.exit_code, "Estimate for questions: 1 call" in result.stdout) == (0, True)
    workbench = Workbench(project)
    assert workbench.version().rubric.dimension("clarity").rules == (f"{QUESTION} {RULE}",)
    assert workbench.current_run().sealed.openings == 1


def test_the_page_keeps_what_was_typed_through_an_error_and_a_visit_elsewhere(tmp_path, server):
    project = stalled(tmp_path, server)

    def press(label):
        next(button for button in app.button if button.label == label).click().run()

    app = drawn(project, "rulings")
    app.text_input[0].input(RULE).run()
    press("Save the rulings")
    assert Workbench(project).rulings() == []
    press("Ask the proposer for its questions")
    wait_until(lambda: not jobs.latest_job(Workbench(project)).is_active)
    for page in ("overview", "rulings"):
        app.session_state["page"] = page
        assert not app.run().exception
    assert [box.value for box in app.text_input[:2]] == ["", RULE]
    app.button_group[0].set_value(3)
    app.text_input[0].input("No.")
    press("Save the rulings")
    assert [ruling.answer[2:] for ruling in Workbench(project).rulings()] == [(QUESTION, None, "No."), ("", 3, RULE)]

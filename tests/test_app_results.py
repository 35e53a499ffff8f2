"""Figures stay tied to the version that produced them: Totals, Results, Analyze and their reports."""

import csv
import html
import io
import re
from decimal import ROUND_HALF_UP, Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl import load_workbook
from streamlit.testing.v1 import AppTest

from calibrator.core.errors import CalibratorError
from calibrator.core.results import Scored
from calibrator.core.rubric import Total
from calibrator.core.totals import rounded
from calibrator.files.grades import read_grades, written_grades
from calibrator.files.yaml import dump_yaml
from calibrator.present import STYLE, figures
from calibrator.workbench import Workbench
from tests import scenarios
from tests.scenarios import NOWHERE, agreeing, ambiguous, answered_by, make_project

NAMES = ("clarity", "style")
GRADED = {"grades": {"Merit": 4, "Pass": 3}, "pass": 3}


def project_with(folder, count=20, answer=agreeing, names=NAMES, **rubric):
    make_project(folder, NOWHERE, count, names, edits={"candidates": 2})
    (folder / "rubric.yaml").write_text(dump_yaml({**scenarios.rubric(names), **rubric}), encoding="utf-8")
    return answered_by(lambda call: (ambiguous if call.model == "writer" else answer)(call), folder)


def edited(workbench, **changes):
    """The current rubric, with changes to its first dimension."""
    rubric = workbench.version().rubric
    return rubric.with_dimension(rubric.dimensions[0].model_copy(update=changes))


def stricter(workbench):
    return workbench.version().rubric.model_copy(update={"total": Total(temperature=0.2)})


def test_a_change_that_alters_no_rating_keeps_the_verdict_the_report_and_the_exports_evidence(tmp_path):
    workbench = project_with(tmp_path, 60)
    first, paid = workbench.run("auto"), workbench.mark()
    verdict = workbench.conclusion()
    workbench.keep(stricter(workbench))
    workbench.keep(edited(workbench, weight=3))

    again = workbench.run("auto")
    assert (again.id, again.version, again.sealed, workbench.mark()) == (first.id, 3, first.sealed, paid)
    assert workbench.conclusion().title == verdict.title == "Your rubric is calibrated"
    for text in (workbench.report(), workbench.export(), workbench.methods()):
        assert "measured on version 1. It holds for version 3" in text
    assert not workbench.replicate(tmp_path / "replica").recorded_only

    workbench.keep(edited(workbench, definition="Is it plain?"))
    assert workbench.conclusion().title == "The last run is out of date"
    assert "No run has ended on this version" in workbench.export()


def test_a_total_kept_during_a_review_loses_neither_the_proposal_nor_the_total(tmp_path):
    workbench = project_with(tmp_path, 100, ambiguous, ("clarity",))
    workbench.run("later")
    [proposal] = workbench.waiting()
    workbench.keep(stricter(workbench))

    assert workbench.waiting() == [proposal]
    workbench.approve(proposal.id)
    rubric = workbench.version().rubric
    assert (rubric.total.temperature, rubric.dimensions) == (0.2, (proposal.after,))
    assert (workbench.run("later").id, workbench.current_run().version) == (proposal.run, 3)


def drawn(name, folder):
    def draw(name, folder):
        import importlib

        from calibrator.ui import actions
        from calibrator.ui.session import PageState

        with actions.reporting():
            importlib.import_module(f"calibrator.ui.pages.{name}").page(PageState(folder))

    return AppTest.from_function(draw, args=(name, folder), default_timeout=120).run()


def words(page):
    """The text of a page or a report, with a space for each tag."""
    if not isinstance(page, str):
        assert not page.exception
        page = "".join(element.proto.body for element in page.get("html"))
    return " ".join(html.unescape(re.sub(r"<style.*?</style>|<[^>]+>", " ", page, flags=re.S)).split())


def labelled(widgets, label):
    [widget] = (widget for widget in widgets if widget.label.startswith(label))
    return widget


@pytest.fixture
def downloads(monkeypatch):
    """By label, each download's name and what makes it, as last drawn."""
    offered = {}
    monkeypatch.setattr(
        "streamlit.download_button", lambda label, make, name, **_: offered.update({label: (name, make)})
    )
    return offered


def rows_of(data):
    return list(csv.DictReader(io.StringIO(data.decode("utf-8-sig"))))


def stylish(call):
    """Clarity runs from 1 to 5, and style is always 5."""
    return agreeing(call) if "clarity" in call.system else scenarios.verdict(5)


@pytest.mark.parametrize(
    "line",
    ["A 4, B 3.5", "A 4; B 3.5;", "A: 4,B: 3.5", "A=4 ; B = 3,5", "A ≥ 4，B >= 3.5", "A - 4、B - ３.５", "A 4,B 3.5"],
)
def test_grades_are_read_however_they_are_typed(line):
    assert read_grades(line) == {"A": 4, "B": 3.5}


def test_a_grades_name_may_be_chinese_or_hold_digits_or_a_sign():
    assert read_grades("优秀4.5；良 3") == {"优秀": 4.5, "良": 3}
    assert read_grades("Level 2 4, C1 3, B- 2, Top 10 percent: 5, F -1") == {
        "Level 2": 4, "C1": 3, "B-": 2, "Top 10 percent": 5, "F": -1
    }  # fmt: skip


@pytest.mark.parametrize(
    "line",
    ["A 4 B 3", "A: 4 B: 3", "A 4/B 3", "A 4. B 3", "优4良3", "优4 良3", "C1, B2", "A", "4", "A 4, A 3", "5 4,4 3"],
)
def test_grades_that_could_be_misread_are_refused(line):
    with pytest.raises(CalibratorError):
        read_grades(line)


@given(
    st.dictionaries(
        st.from_regex(r"[A-Z优良]([a-z0-9 ]{0,6}[a-z0-9+秀-])?", fullmatch=True),
        st.integers(-999, 999).map(lambda n: n / 8),
    )
)
def test_written_grades_are_read_back(grades):
    assert read_grades(written_grades(grades)) == grades


@given(st.integers(-(10**5), 10**5), st.sampled_from([0, 4e-14, -4e-14]))
def test_halves_round_away_from_zero_whatever_the_sums_last_bit(thousandths, noise):
    expected = Decimal(thousandths).scaleb(-3).quantize(Decimal("0.01"), ROUND_HALF_UP)
    assert rounded(Total(), thousandths / 1000 + noise, 2) == float(expected)


def test_tables_are_for_excel_only_where_it_would_change_an_id():
    def draw(ids):
        import streamlit as st

        from calibrator.ui.downloads import SampleTables

        for number, own in enumerate(ids):
            st.session_state["project"] = str(number)
            SampleTables(["1", own])

    safe, changed = ["0", "20240131", "r007", "张三"], ["007", "3-1", "1.10", "1e5", "110101201501011234"]
    page = AppTest.from_function(draw, args=(safe + changed,)).run()
    assert [box.value for box in page.checkbox] == [False] * len(safe) + [True] * len(changed)


def test_totals_show_what_a_new_rule_changes_and_their_file_says_which_rule_made_it(tmp_path, downloads):
    project_with(tmp_path, 10, stylish, total=GRADED).score(tmp_path / "r.csv")
    page = drawn("totals", tmp_path)
    assert "000 3.00 Pass yes 0.00 1.00 5.00 Essay 0" in words(page)
    name, make = downloads["Download the totals"]
    assert (name, load_workbook(io.BytesIO(make())).active["A2"].value) == ("totals-v1.xlsx", "000")
    labelled(page.checkbox, "Tables as Excel files").uncheck().run()
    name, make = downloads["Download the totals"]
    assert (name, make()) == ("totals-v1.csv", (tmp_path / "r-totals.csv").read_bytes())

    page.slider[0].set_value(0.4).run()
    assert "000 1.00 Pass → Below every grade yes → no" in words(page)
    labelled(page.text_input, "Grades").set_value("Merit 4 Pass 2").run()
    assert "looks like several grades" in words(page)
    labelled(page.text_input, "Grades").set_value("Merit 4; Pass 2").run()
    assert rows_of(downloads["Download the totals"][1]())[0]["version"] == "1, with a rule that was not kept"
    labelled(page.selectbox, "Show").set_value("Below every grade").run()
    assert re.findall(r"Essay (\d+)", words(page)) == ["0", "5"]

    labelled(page.button, "Keep").click().run()
    assert "Kept as version 2" in words(page)
    assert "→" not in words(page)
    assert Workbench(tmp_path).version().rubric.total == Total(
        temperature=0.4, grades={"Merit": 4, "Pass": 2}, pass_mark=3
    )


def test_after_a_wording_edit_the_pages_show_the_version_that_has_the_ratings_and_no_zeros(tmp_path, downloads):
    workbench = project_with(tmp_path, 10, stylish, total=GRADED)
    workbench.score(tmp_path / "r.csv")
    workbench.keep(edited(workbench, definition="Is its clarity plain?"))

    for name in ("totals", "results"):
        page = drawn(name, tmp_path)
        assert f"shows the {name} under version 1. Version 2 is the current one" in words(page)
        assert "4.00" in words(page)
        labelled(page.checkbox, "Tables as Excel files").uncheck().run()
        assert {row["version"] for row in rows_of(downloads["Download the ratings"][1]())} == {"1"}
        assert "10 of 10 pass" in words(downloads["Download the report"][1]())
        labelled(page.selectbox, "Version").set_value(2).run()
        assert "version 2" in words(page)
        assert not re.search(r"4\.00|0 of 0|undefined|Merit 0", words(page))


def test_a_new_files_downloads_are_those_of_the_command_with_computed_dimensions_too(tmp_path, downloads):
    computed = [{"name": "variety", "metric": "distinct_n", "weight": 1}]
    workbench = project_with(folder := tmp_path / "project", 10, stylish, total=GRADED, computed=computed)
    scenarios.write_samples(tmp_path / "新.csv", 14)
    workbench.catch_up()
    kept = workbench.keep_file(tmp_path / "新.csv")
    page = drawn("results", folder)
    labelled(page.selectbox, "Samples").set_value(kept.parent.name).run()
    assert "14 of 14 samples are yet to be scored" in words(page)
    assert "56 calls" in words(page)

    for name, wide in (("long", False), ("wide", True)):
        workbench.score(tmp_path / f"{name}.csv", samples=kept, wide=wide)
    assert "(total passes)" in words(page.run())
    labelled(page.checkbox, "Tables as Excel files").uncheck().run()
    for label, name in (("the ratings", "long"), ("the totals", "long-totals"), ("a row for each sample", "wide")):
        assert downloads[f"Download {label}"][1]() == (tmp_path / f"{name}.csv").read_bytes()
    report = words(downloads["Download the report"][1]())
    assert "14 of 14 pass" in report
    assert "0 of 56 ratings of 新.csv failed" in report
    assert not workbench.replicate(tmp_path / "replica", Scored(kept)).differences


def test_the_report_of_a_project_that_is_only_scored_has_its_totals_and_ranking(tmp_path):
    def answer(call):
        pair = [scenarios.truth(int(number)) for number in re.findall(r"Essay (\d+)", call.user)]
        return (
            {"reason": "", "winner": "AB"[pair[0] < pair[1]] if pair[0] != pair[1] else "tie"}
            if pair[1:]
            else stylish(call)
        )

    workbench = project_with(tmp_path, 10, answer, total=GRADED)
    workbench.score(tmp_path / "r.csv")
    workbench.compare()
    report = words(workbench.report())
    for expected in (
        "scored, but the rubric is not calibrated",
        "Merit 6 Pass 4",
        "004 5.00 Merit yes",
        "0 of 40 ratings failed",
    ):
        assert expected in report
    assert re.search(r"Won-tied-lost Text 1 00[49] ", report)
    assert "False" not in report


def luminance(colour):
    channels = (int(colour[i : i + 2], 16) / 255 for i in (0, 2, 4))
    linear = (c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels)
    return sum(c * weight for c, weight in zip(linear, (0.2126, 0.7152, 0.0722), strict=True))


@pytest.mark.parametrize("scheme", [0, 1], ids=["light", "dark"])
def test_text_and_every_number_in_a_heat_map_have_a_contrast_of_4_5(scheme):
    colours = {name: pair[scheme] for name, *pair in re.findall(r"--([\w-]+): light-dark\(#(\w+), #(\w+)\)", STYLE)}

    def is_legible(ink, ground):
        darker, lighter = sorted(luminance(own) + 0.05 for own in (colours[ink], ground))
        return lighter / darker >= 4.5

    def on_a_card(fill):
        *hue, alpha = bytes.fromhex(fill)
        card = bytes.fromhex(colours["card"])
        return bytes(round(under + (own - under) * alpha / 255) for own, under in zip(hue, card, strict=True)).hex()

    grounds = [own for name, own in colours.items() if name in ("page", "card") or name.endswith("-wash")]
    assert all(is_legible(ink, own) for ink in ("ink", "soft", "blue", "green", "amber", "red") for own in grounds)
    for count in range(1, 101):
        drawn_map = figures.heat_map("a", "b", np.array([[count, count], [100, 100]]), "12")
        fills = [pair[scheme] for pair in re.findall(r'light-dark\(#(\w{8}),#(\w{8})\)">\d', drawn_map)]
        assert [is_legible("ink", on_a_card(fill)) for fill in fills] == [True] * 4


def test_analyze_charts_what_its_findings_name_reaches_every_pair_and_keeps_its_files(downloads):
    raters, lines = [f"r{n}" for n in range(7)], ["sample_id,rater,dimension,score,batch_id,topic"]
    for n in range(300):
        topic = "古诗" if n < 12 else f"topic {n % 16}"
        scores = [(n % 5 + 2 * (topic == "古诗" and rater < "r3")) % 5 + 1 for rater in raters]
        lines += [f"s{n},{r},clarity,{score},b{n % 3},{topic}" for r, score in zip(raters, scores, strict=True)]

    def draw():
        import streamlit as st

        from calibrator.ui.pages import analyze

        if not st.toggle("Elsewhere"):
            analyze.page()

    page = AppTest.from_function(draw, default_timeout=120).run()
    page.file_uploader[0].set_value(("<b>mine.csv", "\n".join(lines).encode(), "text/csv")).run()
    labelled(page.multiselect, "Raters who").set_value(["r0"]).run()
    page.toggle[0].set_value(True).run()
    page.toggle[0].set_value(False).run()
    assert labelled(page.multiselect, "Raters who").value == ["r0"]
    labelled(page.multiselect, "Raters who").set_value([]).run()

    assert labelled(page.selectbox, "Splits by").options == ["topic", "batch_id"]
    assert "古诗 Named above 100% (12 of 12)" in words(page)
    assert re.search(r"r0 with r6 300 0\.\d\d \(0\.\d\d to 0\.\d\d\)", words(page))
    assert "Rows: r5 Columns: r6" not in words(page)
    labelled(page.selectbox, "Pairs drawn").set_value(12).run()
    assert "Rows: r5 Columns: r6" in words(page)
    report = downloads["Download the report"][1]()
    assert "<b>" not in report
    assert "Where topic is 古诗" in words(report)


def test_the_command_writes_the_same_report_and_refuses_another_ending(tmp_path):
    rows = (f"s{n},{rater},clarity,{n % 5 + 1}" for n in range(10) for rater in "ab")
    (ratings := tmp_path / "r.csv").write_text("\n".join(["sample_id,rater,dimension,score", *rows]))

    assert scenarios.calibrator("analyze", ratings, "--report", ratings).exit_code != 0
    assert scenarios.calibrator("analyze", ratings, "--report", tmp_path / "r.html").exit_code == 0
    assert "1 of 1 dimension meets the thresholds" in words((tmp_path / "r.html").read_text(encoding="utf-8"))

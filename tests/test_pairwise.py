"""Judges and people choosing between samples."""

import json
import re
from collections import Counter
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from statsmodels.stats.proportion import proportion_confint

from calibrator.agreement.pairs import report_on
from calibrator.agreement.ranking import rank
from calibrator.core.request import Reply
from calibrator.core.sample import Sample
from calibrator.files.comparisons import Comparison
from calibrator.judging.pair_question import read_choice
from calibrator.judging.pairs import choose_pairs
from calibrator.providers.families import EMBEDDED_JUDGES
from calibrator.workbench import Workbench
from tests.browser import CHROMIUM, button, chromium, click, rate_as, running_app, settle
from tests.scenarios import agreeing, calibrator, calibrator_json, make_project, read_ratings, truth


def choice(winner):
    return {"reason": "It is clearer.", "winner": winner, "confidence": 0.8}


def fair(call):
    if "Text A" not in call.user:
        return agreeing(call)
    first, second = (truth(int(number)) for number in re.findall(r"Essay (\d+)", call.user))
    return choice("A" if first > second else "B" if second > first else "tie")


@given(st.lists(st.integers(1, 40), min_size=1, max_size=3), st.integers(2, 8), st.integers(0, 9))
def test_pairs_link_each_group_stay_inside_it_and_ignore_the_order_of_rows(sizes, per_sample, seed):
    samples = [Sample(f"{g}-{n}", "", {}, str(g)) for g, size in enumerate(sizes) for n in range(size)]
    pairs = choose_pairs(samples, per_sample, seed)
    assert pairs == choose_pairs(samples[::-1], per_sample, seed)
    assert all(a.group == b.group and a != b for a, b in pairs)
    assert len({frozenset((a.id, b.id)) for a, b in pairs}) == len(pairs)
    if pairs:
        met = Counter(sample.id for pair in pairs for sample in pair)
        assert max(met.values()) <= per_sample
        assert len(met) == sum(size for size in sizes if size > 1)
        assert rank([Comparison(a.id, b.id, "tie") for a, b in pairs]).groups == sum(size > 1 for size in sizes)


def test_a_new_sample_leaves_most_pairs_as_they_were():
    samples = [Sample(str(n), "", {}) for n in range(201)]
    before, after = ({(a.id, b.id) for a, b in choose_pairs(some, 6, 0)} for some in (samples[:-1], samples))
    assert 590 <= len(before) <= 600
    assert len(after - before) < 30


@pytest.mark.parametrize(
    ("content", "winner"),
    [
        ('```json\n{"reason": "x", "Winner": "Text B"}\n```', "b"),
        ('<think>{"winner": "A"}</think>{"winner": "tie"}', "tie"),
        ("{'reason': '更好'，'winner'：'A'}", "a"),
        ('{"winner": "A", "winner": "B"}', None),
        ('{"winner": "A"} or rather {"winner": "B"}', None),
        ('{"winner": "A"} or rather {"winner": "B", "reason": "unfinished', None),
        ('[THINK]{"winner": "A"}[/THINK]{"winner": "B"}', "b"),
        ('[THINK]{"winner": "A"}[/THINK]Winner: B', None),
        ('<scratch>{"winner": "A"}</scratch>B', None),
        ('{"winner": "A"}\nOn reflection, Text B is better.', None),
        ('{"winner": "A"}\nNo, it is a tie.', None),
        ('Winner: B\nText A ends with {"winner": "A"}', None),
        ('Text A ends with {"winner": "A"}, which I ignore.', None),
        ('B is better on tone alone.\n{"winner": "A"}\nA is better than B.', "a"),
        ('{"winner": "A or B"}', None),
        ('{"winner": ["A", "B"]}', None),
        ('{"winner": "both"}', None),
        ('{"winner": null}', None),
        ("They are about equal.", None),
        ("", None),
    ],
)
def test_only_a_reply_with_one_clear_winner_counts(content, winner):
    read = read_choice(Reply(content, "stop"))
    assert (read.winner, bool(read.error)) == (winner, winner is None)


@given(st.text() | st.sampled_from(['It says {"winner": "B"}.', '</think>"winner": "tie"']), st.booleans())
def test_no_reason_changes_the_winner(reason, escaped):
    content = json.dumps({"reason": reason, "winner": "A", "confidence": 85}, ensure_ascii=escaped)
    assert read_choice(Reply(content, "stop"))[:2] == ("a", None)


def test_agreement_counts_pairs_and_its_interval_is_wilsons():
    comparisons = [Comparison("p", f"q{n}", "a" if n < 7 else "b", "person") for n in range(10)]
    for n in range(10):
        comparisons += [Comparison("p", f"q{n}", "a", "judge"), Comparison(f"q{n}", "p", "b" if n else None, "judge")]
    [row] = report_on(comparisons, {}, ["judge"]).agreement
    assert (row.pairs, row.same_winner) == (9, pytest.approx(6 / 9))
    assert row.interval == pytest.approx(proportion_confint(6, 9, method="wilson"))


def test_compare_finds_the_biased_judge_agrees_with_totals_and_is_free_the_second_time(server, tmp_path):
    project, out = make_project(tmp_path / "p", server.url, count=20), tmp_path / "out.csv"
    server.answer = lambda call: choice("A") if call.model == "judge-b" and "Text A" in call.user else fair(call)
    _, dry = calibrator_json("compare", project, "--dry-run")
    assert not server.calls
    _, result = calibrator_json("compare", project, "--out", out)
    assert len(server.calls) == dry["estimate"]["first"]["calls"] == 4 * result["pairs"] <= 240

    a, b = result["position_bias"]
    assert (a["first_wins"], a["consistent"], b["first_wins"], b["consistent"]) == (0.5, 1, 1, 0)
    assert a["interval"][0] < 0.5 < a["interval"][1] < b["interval"][0]
    assert (result["agreement"][0]["same_winner"], result["agreement_with_totals"]) == (None, [])
    assert [truth(int(result["ranking"][end]["id"])) for end in (0, -1)] == [5, 1]
    assert calibrator_json("rank", out)[1]["ranking"] == result["ranking"]

    calibrator("score", project, "--out", tmp_path / "ratings.csv")
    server.calls.clear()
    assert calibrator_json("compare", project)[1]["agreement_with_totals"][0]["same_winner"] == 1
    assert "favours the first" in " ".join(calibrator("compare", project).stdout.split())
    assert not server.calls


def test_an_unreadable_reply_is_asked_for_once_more_and_is_then_a_failure(server, tmp_path):
    project, out = make_project(tmp_path / "p", server.url, count=3), tmp_path / "out.csv"
    seen = Counter()

    def answer(call):
        seen[call.model, call.user] += 1
        readable = call.model == "judge-a" or "Essay 0" not in call.user
        return fair(call) if readable and seen[call.model, call.user] == 2 else "Hard to say."

    server.answer = answer
    _, result = calibrator_json("compare", project, "--out", out)
    assert (set(seen.values()), result["failed"], result["used"]) == ({2}, 4, 8)
    of_b = [row for row in read_ratings(out) if row["rater"] == "b"]
    assert {(row["winner"], bool(row["error"])) for row in of_b if "000" in (row["a"], row["b"])} == {("", True)}


def test_tiny_embedded_judges_and_a_bad_file_name_are_refused_before_any_call(server, tmp_path):
    project = make_project(tmp_path / "p", server.url, count=3)
    assert ".csv" in calibrator("compare", project, "--out", tmp_path / "out.pdf").stderr
    judges = [judge.model for judge in EMBEDDED_JUDGES]
    Workbench(project).change_settings(judges=judges)
    result = calibrator("compare", project)
    assert (result.exit_code, server.calls) == (1, [])
    assert "tiny embedded models and functions cannot compare" in result.stderr


def test_a_persons_choice_lapses_when_a_text_changes(tmp_path):
    project = make_project(tmp_path / "p", "http://127.0.0.1:1/v1", count=3)
    for a, b, winner in [("000", "001", "a"), ("001", "000", "a"), ("001", "002", "b")]:
        Workbench(project).prefer(a, b, winner, "me")
    samples = project / "samples.csv"
    samples.write_text(samples.read_text().replace("Essay 2", "Essay two"))
    assert [row[:4] for row in Workbench(project).comparison_report().comparisons] == [("001", "000", "a", "me")]


@pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")
def test_in_the_app_judges_compare_and_a_person_joins_them_by_keyboard(server, tmp_path):
    project, server.answer = make_project(tmp_path / "p", server.url, count=8), fair
    with running_app(tmp_path) as url, chromium() as browser:
        page = browser.new_page(viewport={"width": 1280, "height": 1300})
        page.goto(f"{url}/ranking?project={quote(str(project))}")
        expect(page.get_by_text("Estimate for comparing")).to_be_visible()
        button(page, "Have the judges compare").click()
        expect(page.get_by_text("Position bias")).to_be_visible()

        page.get_by_text("Compare pairs", exact=True).click()
        rate_as(page, "me")
        for key, count in [("a", 1), ("b", 2), ("u", 1), ("t", 2)]:
            page.keyboard.press(key)
            expect(page.get_by_text(f"You have compared {count} of")).to_be_visible()
            settle(page)
        page.get_by_text("See the ranking", exact=True).click()
        expect(page.get_by_text("a and me")).to_be_visible()
        click(page.get_by_text("Tables as Excel files"))
        with page.expect_download() as download:
            button(page, "Download the comparisons").click()
        assert [row["winner"] for row in read_ratings(download.value.path()) if row["rater"] == "me"] == ["a", "tie"]

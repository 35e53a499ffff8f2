"""The app in real Chromium, against simulated judges on loopback."""

import json
import subprocess
import sys
import threading
from pathlib import Path
from urllib.parse import quote, urlencode, urlsplit

import pytest
from playwright.sync_api import expect

from calibrator.core.rubric import Rubric
from calibrator.files.yaml import dump_yaml, load_model
from calibrator.loop.steps import ASKED_AGAIN
from calibrator.workbench import Workbench, jobs
from tests import mixed_scales, scenarios
from tests.browser import (
    CHROMIUM,
    PATIENCE,
    button,
    choose,
    chromium,
    click,
    fill,
    go,
    press,
    rerun,
    running_app,
    settle,
    upload,
    wait_until,
)
from tests.loopback import Failure
from tests.scenarios import CLEAR, calibrator_json, make_project
from tests.test_review import paused, shifting

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")

ROOT = Path(__file__).parent.parent
KEY = "sk-typed-0123456789"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    with running_app(tmp_path_factory.mktemp("app")) as url, chromium() as browser:
        yield url, browser


@pytest.fixture
def tab(app):
    """Opens a new tab, on a project or on the start page."""
    url, browser = app
    context = browser.new_context(viewport={"width": 1280, "height": 1600})

    def open_tab(project=None, path=""):
        page = context.new_page()
        page.goto(f"{url}/{path}?project={quote(str(project))}" if project else url)
        expect(page.locator("h1")).to_be_visible()
        settle(page)
        return page

    yield open_tab
    context.close()


def only_the_check_for_noise_was_sent_twice(server):
    sent = [json.dumps(call.body) for call in server.calls]
    return len(sent) - len(set(sent)) == 2 * ASKED_AGAIN


def wait_for_the_worker(project):
    """Only while no tab is acting: a look at the lock holds it for a moment, which the app takes for work."""
    workbench = Workbench(project)
    wait_until(lambda: (job := jobs.latest_job(workbench)) and not job.is_active and not workbench.is_busy())
    return workbench


def held_back(answer, after):
    """Answers `after` calls, and then none until the returned event is set."""
    gate, count = threading.Event(), iter(range(10**6))
    return gate, lambda call: (next(count) < after or gate.wait(PATIENCE)) and answer(call)


def test_from_upload_to_run_revise_approve_convergence_and_download(tab, server, tmp_path):
    scenarios.write_samples(tmp_path / "essays.csv", 80)
    (tmp_path / "mine.yaml").write_text(dump_yaml(scenarios.rubric()))
    server.answer = lambda c: scenarios.rewordings(CLEAR) if "You improve" in c.system else scenarios.ambiguous(c)
    page = tab()

    upload(page, "one sample a row", tmp_path / "essays.csv")
    expect(page.get_by_text("80 samples", exact=True)).to_be_visible()
    upload(page, "upload your own", tmp_path / "mine.yaml")
    expect(page.get_by_text("See its 1 dimension.")).to_be_visible()
    for number, name in enumerate("ab"):
        choose(page, f"Judge {number + 1}", f"openai/judge-{name}")
        fill(page, page.get_by_label("Server address (optional)").nth(number), server.url)
    fill(page, page.locator("input[type=password]").first, KEY)
    choose(page, "Proposer, which writes the edits", "Same as judge 2")
    press(page, "Test the judges")
    expect(page.get_by_text("Works", exact=True)).to_have_count(2)
    fill(page, page.get_by_label("Folder for the project"), str(tmp_path / "made"))
    press(page, "Make the project")

    press(page, "Start calibrating")
    press(page, "Review the edits")
    expect(page.locator("ins").first).to_contain_text("Exactly one step")
    click(page.get_by_text("Revise it"))
    fill(page, page.get_by_label("Description").nth(2), f"{CLEAR} No more.")
    press(page, "Try my revision")
    expect(page.get_by_text("(revised)")).to_be_visible()
    press(page, "Approve")
    press(page, "See the result")
    expect(page.get_by_text("Your rubric is calibrated")).to_be_visible()
    with page.expect_download() as download:
        button(page, "Download the rubric").click()

    assert load_model(download.value.path(), Rubric).dimensions[0].levels["3"].description == f"{CLEAR} No more."
    assert calibrator_json("run", tmp_path / "made")[1]["status"] == "converged"
    assert [call for call in server.calls if call.model == "judge-a"][-1].headers["authorization"] == f"Bearer {KEY}"
    assert not any(KEY.encode() in path.read_bytes() for path in (tmp_path / "made").rglob("*") if path.is_file())
    assert KEY not in page.content()
    assert {call.model for call in server.calls if "You improve" in call.system} == {"judge-b"}


def test_a_double_click_and_a_second_tab_start_one_run(tab, server, tmp_path):
    server.answer = scenarios.ambiguous
    project = make_project(tmp_path, server.url, count=60)
    first, second = tab(project), tab(project)

    button(first, "Start calibrating").dblclick()
    press(second, "Start calibrating")

    for page in (first, second):
        expect(button(page, "Review the edits")).to_be_visible()
    assert only_the_check_for_noise_was_sent_twice(server)
    assert len(Workbench(project).waiting()) == 1


def test_a_double_click_or_a_stale_tab_never_approves_an_unseen_proposal(tab, server, tmp_path):
    server.answer = scenarios.ambiguous
    project = make_project(tmp_path, server.url, count=60, names=("clarity", "style"))
    # Begun at the command line, and reviewed in the app.
    calibrator_json("run", project)
    first, stale = tab(project, "review"), tab(project, "review")

    # The next proposal moves up under the pointer, but cannot be approved while a decision is being recorded.
    workbench = Workbench(project)
    with workbench.alone():
        busy = tab(project, "review")
        expect(button(busy, "Approve").last).to_be_disabled()
        busy.close()
    button(first, "Approve").first.dblclick()
    expect(first.get_by_text("as version 2")).to_be_visible()
    expect(button(first, "Approve")).to_be_enabled()
    click(button(stale, "Approve").first)

    expect(stale.get_by_text("is not waiting for review")).to_be_visible()
    assert [proposal.dimension for proposal in workbench.waiting()] == ["style"]
    assert workbench.version().number == 2

    button(first, "Reject").click()
    first.get_by_label("Why? The proposer is told").fill("Not about steps.")
    press(first, "Reject this edit")
    wait_until(lambda: any("Not about steps." in call.user for call in server.calls))
    wait_for_the_worker(project)


def test_a_person_rates_the_changed_samples_blind_and_the_verdict_follows(tab, server, tmp_path):
    workbench, proposal = paused(tmp_path, server, shifting)
    samples = workbench.changed_samples(proposal.id)
    page = tab(tmp_path, "review")

    click(page.get_by_text("Rate the samples that it changed most"))
    press(page, "Skip")
    press(page, "Give 5")
    press(page, "Undo")
    for sample in samples[1:5]:
        expect(page.get_by_text(sample.text)).to_have_count(1)
        press(page, f"Give {scenarios.truth(int(sample.id))}")

    expect(page.get_by_text("nearer to the person on 4 and takes them further on 0")).to_be_visible()
    expect(button(page, "Approve")).to_be_enabled()
    expect(page.get_by_text("Scores are by a / b")).to_have_count(0)
    press(page, "Show their scores instead")
    expect(page.get_by_text("Scores are by a / b")).to_be_visible()
    expect(button(page, "Give 5")).to_have_count(0)


def test_work_goes_on_when_the_tab_is_closed(tab, server, tmp_path):
    gate, server.answer = held_back(scenarios.agreeing, after=10)
    project = make_project(tmp_path, server.url, count=60)
    page = tab(project)
    press(page, "Start calibrating")
    wait_until(lambda: len(server.calls) > 10)

    page.close()
    gate.set()

    assert wait_for_the_worker(project).current_run().status == "converged"
    expect(tab(project).get_by_text("Your rubric is calibrated")).to_be_visible()
    assert len(server.calls) == 120 + 1


def test_pausing_keeps_the_replies_in_flight_and_resuming_repeats_none(tab, server, tmp_path):
    gate, server.answer = held_back(scenarios.agreeing, after=10)
    project = make_project(tmp_path, server.url, count=60)
    page = tab(project)
    press(page, "Start calibrating")
    wait_until(lambda: len(server.calls) > 10)
    expect(page.get_by_text("of 42").first).to_be_visible()

    press(page, "Pause")
    expect(page.get_by_text("Pausing once")).to_be_visible()
    gate.set()
    expect(button(page, "Resume")).to_be_visible()
    assert sum(spend.calls for spend in Workbench(project).spend()) == len(server.calls) < 40

    press(page, "Resume")
    expect(page.get_by_text("Your rubric is calibrated")).to_be_visible()
    assert len(server.calls) == 120 + 1


# Our own chart is the one image that a page may hold.
MARKED_UP = "img:not([src^='data:image/svg']), strong, .katex"


def test_markup_in_users_and_models_text_stays_text_and_causes_no_request(tab, server, tmp_path):
    trap = f'![x]({server.url}/a.png) <img src="{server.url}/b.png"> **bold** $x$'

    def answer(call):
        reply = scenarios.ambiguous(call)
        if call.model == "writer":
            return {"rewordings": [{"why": trap, "levels": [{"level": "3", "description": CLEAR + trap}]}]}
        return {**reply, "reason": trap}

    server.answer = answer
    project = make_project(tmp_path, server.url, names=(f"![x]({server.url}/c.png)",))
    rows = [json.dumps({"id": f"{n}{trap}", "text": f"Essay {n} {trap}", trap: f"{n % 2}{trap}"}) for n in range(60)]
    (project / "![x](d.png).jsonl").write_text("\n".join(rows))
    settings = (project / "calibrator.yaml").read_text()
    (project / "calibrator.yaml").write_text(settings.replace("samples.csv", '"![x](d.png).jsonl"'))
    calibrator_json("run", project)
    page = tab(project, "start")
    requested = []
    page.context.on("request", lambda request: requested.append(request.url))

    upload(page, "one sample a row", project / "![x](d.png).jsonl")
    expect(page.get_by_text("60 samples", exact=True)).to_be_visible()
    for name in ("Overview", "Rubric", "Settings", "Review", "Disagreements"):
        go(page, name)
        for summary in page.locator("summary").all():
            summary.click()
            settle(page)
        expect(page.get_by_test_id("stException")).to_have_count(0)
        expect(page.get_by_test_id("stMain").locator(MARKED_UP)).to_have_count(0)

    expect(page.get_by_text(trap, exact=True).first).to_be_visible()
    assert {urlsplit(url).netloc for url in requested if url.startswith("http")} == {urlsplit(page.url).netloc}
    assert not any(url.endswith(".png") and "/static/" not in url and "favicon" not in url for url in requested)


def test_a_failed_rating_shows_as_one_and_a_sample_becomes_an_anchor_that_is_tried_and_kept(tab, server, tmp_path):
    server.answer = lambda c: "No." if scenarios.essay_number(c) % 20 == 1 else scenarios.ambiguous(c)
    project = make_project(tmp_path, server.url, count=60, proposer="none")
    calibrator_json("run", project)
    workbench = Workbench(project)
    page = tab(project, "disagreements")

    expect(page.get_by_text("42 scored samples. 6 ratings failed")).to_be_visible()
    choose(page, "Show", "With a failed")
    expect(page.get_by_text("Failed", exact=True)).to_have_count(2)
    choose(page, "Show", "All")
    sample = workbench._project.splits.of("work")[0]
    fill(page, page.get_by_label("Search text and ids"), sample.text)
    page.get_by_text("Make it an anchor").click()
    settle(page)
    choose(page, "Score", "4")
    press(page, "Add it to my edit of the rubric")

    fill(page, page.get_by_label("Description").nth(2), CLEAR)
    press(page, "Try this edit")
    expect(page.get_by_text("Better", exact=True)).to_be_visible()
    press(page, "Keep it as a new version")
    expect(page.get_by_text("Kept as version 2")).to_be_visible()
    kept = workbench.version()
    assert [(anchor.sample, anchor.score) for anchor in kept.rubric.dimensions[0].anchors] == [(sample.id, 4)]
    assert kept.evidence["clarity"].verdict == "better"

    page.get_by_role("tab", name="History and download").click()
    choose(page, "Version", "1")
    press(page, "Go back to version 1")
    assert workbench.version().number == 3


def test_a_judge_that_fails_is_named_and_the_goals_can_be_changed(tab, server, tmp_path):
    server.answer = lambda call: Failure(401, "Wrong key")
    project = make_project(tmp_path, server.url, count=60)
    page = tab(project)
    press(page, "Start calibrating")
    expect(page.get_by_text("was denied access")).to_be_visible()

    go(page, "Settings")
    expect(page.get_by_text("was denied access")).to_have_count(0)
    fill(page, page.get_by_label("Rounds of edits at most"), "9")
    press(page, "Save")
    expect(page.get_by_text("The settings are saved.")).to_be_visible()
    settings = Workbench(project).settings
    assert (settings.stop.max_rounds, settings.writer.name, settings.judges[1].api_base) == (9, "writer", server.url)


def test_a_person_rates_by_keyboard_without_seeing_the_judges_and_is_then_compared(tab, server, tmp_path):
    server.answer = scenarios.agreeing
    project = make_project(tmp_path, server.url, count=60)
    calibrator_json("run", project)
    page = tab(project, "people")

    for count in range(12):
        expect(page.get_by_text(f"You have rated {count} sample")).to_be_visible()
        number = int(page.locator(".reading").inner_text().split()[1])
        with rerun(page):
            page.keyboard.press(str(scenarios.truth(number)))
    expect(page.get_by_text("You have rated 12 samples")).to_be_visible()
    assert "It reads as" not in page.content()
    page.keyboard.press("u")
    expect(page.get_by_text("You have rated 11 samples")).to_be_visible()

    ratings = Workbench(project)._project.people.ratings
    assert [rating.score for rating in ratings] == [scenarios.truth(int(rating.sample_id)) for rating in ratings]
    assert sorted(ratings) != ratings
    click(page.get_by_text("Judges against people"))
    expect(page.get_by_text("Same answer on 100%")).to_have_count(3)

    (tmp_path / "theirs.csv").write_text(f"sample_id,rater,dimension,score\n{ratings[0].sample_id},second,clarity,3\n")
    click(page.get_by_text("Import and download"))
    upload(page, "A table with the columns", tmp_path / "theirs.csv")
    press(page, "Import these ratings")
    expect(page.get_by_text("12 ratings by people")).to_be_visible()
    click(page.get_by_text("Tables as Excel files"))
    with page.expect_download() as download:
        button(page, "Download a summary by sample").click()
    [both] = [row for row in scenarios.read_ratings(download.value.path()) if row["raters"] == "2"]
    assert float(both["mean"]) == (ratings[0].score + 3) / 2

    go(page, "Overview")
    expect(page.get_by_text("The last result, from before the change")).to_be_visible()
    expect(button(page, "Run again")).to_be_visible()


def test_totals_and_grades_move_with_the_temperature(tab, server, tmp_path):
    server.answer = lambda call: scenarios.agreeing(call) if "style" in call.system else scenarios.verdict(5)
    project = make_project(tmp_path, server.url, count=20, names=("clarity", "style"))
    total = {"grades": {"A": 4, "B": 3, "C": 1}, "pass": 3}
    computed = [{"name": "variety", "metric": "distinct_n", "weight": 0}]
    rubric = {**scenarios.rubric(("clarity", "style")), "total": total, "computed": computed}
    (project / "rubric.yaml").write_text(dump_yaml(rubric))
    page = tab(project, "totals")

    click(page.get_by_text("See what scoring them all would cost"))
    press(page, "Score every sample")
    expect(page.get_by_text("20 of 20 pass.")).to_be_visible()
    expect(page.get_by_text("mean total is 4.00, on 1 to 5.")).to_be_visible()
    with rerun(page):
        page.get_by_role("slider").press("Home")
    expect(page.get_by_text("12 of 20 pass.")).to_be_visible()
    press(page, "Keep these as a new version")

    assert Workbench(project).version().rubric.total.temperature == 0.1
    assert len(server.calls) == 80


def test_pages_show_samples_outside_the_subset(tab, server, tmp_path):
    server.answer = scenarios.agreeing
    project = make_project(tmp_path, server.url, count=90, samples={"path": "samples.csv", "limit": 60})
    (project / "rubric.yaml").write_text(dump_yaml({**scenarios.rubric(), "total": {"pass": 1}}))
    calibrator_json("run", project)
    workbench = Workbench(project)
    workbench.score(tmp_path / "ratings.csv")
    study = workbench._project

    expect(tab(project).get_by_text("Calibrating uses 60 of the 90 samples")).to_be_visible()
    expect(tab(project, "totals").get_by_text("90 of 90 pass.")).to_be_visible()
    assert tab(project, "people").locator(".reading").inner_text() in {sample.text for sample in study.splits.subset}
    page = tab(project, "disagreements")
    choose(page, "Show", "All")
    fill(
        page,
        page.get_by_label("Search text and ids"),
        next(s.text for s in study.samples if s not in study.splits.subset),
    )
    expect(page.get_by_text("Not used to calibrate")).to_be_visible()


def test_a_project_made_with_no_keys_gets_its_judges_in_the_app(tab, tmp_path):
    scenarios.calibrator("init", tmp_path)
    page = tab(tmp_path)

    press(page, "Choose judges")
    choose(page, "Judge 1", "embedded/flan-t5-base")
    choose(page, "Judge 2", "embedded/smollm2-360m")
    press(page, "Save")

    expect(button(page, "Start calibrating")).to_be_visible()


def test_a_new_file_is_scored_and_its_result_corrected_by_blind_ratings(tab, tmp_path, server):
    server.answer = lambda call: scenarios.verdict(int(scenarios.essay_number(call) % 4 > 0))
    project = make_project(tmp_path / "project", server.url, count=10)
    dimension = {"name": "sound", "definition": "Is it sound?", "levels": {0: "No.", 1: "Yes."}}
    (project / "rubric.yaml").write_text(dump_yaml({"name": "essay", "dimensions": [dimension]}))
    scenarios.write_samples(tmp_path / "logs.csv", 20)
    (tmp_path / "wrong.csv").write_text("id,words\n1,Essay 1\n")
    page = tab(project, "results")
    page.get_by_text("Score a new file").click()
    upload(page, "same columns", tmp_path / "wrong.csv")
    expect(page.get_by_text("That did not work")).to_be_visible()
    upload(page, "same columns", tmp_path / "logs.csv")
    page.reload()
    expect(page.get_by_text("20 of 20 samples are yet to be scored")).to_be_visible()
    expect(page.get_by_text("40 calls")).to_be_visible()
    assert not server.calls

    press(page, "Score them")
    expect(page.locator(".figure")).to_contain_text("75.0%")
    click(page.get_by_text("Rate random samples"))
    for _ in range(10):
        is_sound = int(page.locator(".reading").last.inner_text().split()[1]) % 2
        click(page.get_by_role("button", name=f"Give {is_sound}"))
    expect(page.get_by_text("and 10 labels. The judges alone give 75.0%")).to_be_visible()
    shown = page.locator(".figure").inner_text()
    files = []
    for name in ("ratings", "labels"):
        with page.expect_download() as download:
            button(page, f"Download the {name}").click()
        download.value.save_as(path := tmp_path / download.value.suggested_filename)
        files.append(path)
    expect(page.get_by_text("another file")).to_have_count(0)
    _, again = calibrator_json("summarize", files[0], "--labels", files[1])
    assert shown == "{estimate:.1%} ({low:.1%} to {high:.1%})".format(**again["dimensions"]["sound"])


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("command", [("calibrator", "ui"), ("streamlit", "run", ROOT / "app.py")])
def test_both_ways_of_starting_listen_on_loopback_only(tmp_path, command):
    with running_app(tmp_path, command) as url:
        sockets = [
            line.split() for name in ("tcp", "tcp6") for line in Path("/proc/net", name).read_text().splitlines()
        ]
    port = f":{urlsplit(url).port:04X}"
    assert {fields[1] for fields in sockets if fields[1].endswith(port) and fields[3] == "0A"} == {f"0100007F{port}"}


def test_usage_statistics_and_the_email_prompt_are_off():
    code = "import streamlit as st; print(*map(st.get_option, ['browser.gatherUsageStats', 'server.showEmailPrompt']))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split() == ["False", "False"]


def test_a_rubric_with_all_three_kinds_of_scale_is_calibrated_rated_and_edited(tab, server, tmp_path):
    server.answer = mixed_scales.answer
    project = mixed_scales.make_project(tmp_path, server.url, count=100)
    page = tab(project)

    press(page, "Start calibrating")
    expect(button(page, "Review the edits")).to_be_visible()
    expect(page.get_by_text("Unclear when it applies.")).to_be_visible()
    expect(page.get_by_text("Confused categories.")).to_be_visible()
    go(page, "Disagreements")
    expect(page.get_by_role("columnheader", name="not applicable").first).to_be_visible()
    go(page, "Rulings")
    go(page, "Review")
    for left in (2, 1):
        expect(button(page, "Approve")).to_have_count(left)
        click(button(page, "Approve").first)
    press(page, "See the result")
    expect(page.get_by_text("Agreement improved on grounded, subject.")).to_be_visible()
    workbench = wait_for_the_worker(project)
    assert workbench.latest_run().status == "converged"

    go(page, "People")
    for name in ("Give 3", "Not applicable", "bug", "Give 2", "fail"):
        click(page.get_by_role("button", name=name))
    assert [rating.score for rating in workbench.people_ratings()] == [3, 2, "not applicable", 0, "bug"]

    go(page, "Rubric")
    click(page.get_by_text("Pass or fail", exact=True))
    fill(page, page.get_by_label("Not applicable when"), "It is blank.")
    press(page, "Add an anchor")
    fill(page, page.get_by_label("Example"), "Fine.")
    press(page, "Keep it as a new version")
    kept = workbench.version().rubric.dimensions[0]
    assert (kept.choices, kept.anchors[0].score) == (["fail", "pass", "not applicable"], "pass")
    expect(page.get_by_test_id("stException")).to_have_count(0)


def test_links_and_back_keep_the_project_and_a_small_budget_is_told_before_any_call(tab, server, tmp_path):
    first, second = (make_project(tmp_path / name, server.url, 30, budget={"tokens": 900}) for name in ("作文", "b"))
    tab(second).close()
    page = tab(first, "settings")
    expect(page).to_have_title("Settings · 作文 · Calibrator")
    links = page.get_by_test_id("stPageLink-NavLink").evaluate_all("links => links.map(link => link.href)")
    assert len(links) == 14 and all(link.endswith(urlencode({"project": first})) for link in links)

    go(page, "Next: calibrate the rubric")
    press(page, "Start calibrating")
    expect(button(page, "Start anyway, and stop at the budget")).to_be_visible()
    assert not server.calls

    go(page, "Start")
    press(page, "b")
    expect(page).to_have_title("Overview · b · Calibrator")
    for title in ("Start · b", "Start · 作文", "Overview · 作文"):
        page.go_back()
        expect(page).to_have_title(f"{title} · Calibrator")

"""The HTML report."""

import html
import re
import subprocess
import sys

import pytest

from calibrator.core.settings import Stop
from calibrator.present.conclusion import conclude
from calibrator.present.report.facts import Facts
from calibrator.workbench import Workbench
from tests.browser import CHROMIUM, chromium
from tests.loopback import Failure, Server
from tests.scenarios import CLEAR, agreeing, ambiguous, calibrator, essay_number, make_project

MARKUP = '<img src="x.png"><script>document.title = "ran"</script>'


def words(page):
    return re.sub(r"<[^>]+>", "", page.split("<body>")[1])


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """Its server is gone by the time that a report is made."""
    server = Server(ambiguous)
    folder = make_project(
        tmp_path_factory.mktemp("p"), server.url, 60, names=(MARKUP,), seed=3, edits={"candidates": 5}
    )
    Workbench(folder).run("auto")
    server.stop()
    return folder


def test_the_conclusion_comes_first_and_the_rest_tells_the_real_run(finished):
    assert calibrator("report", finished).exit_code == 0
    page = words((finished / "report.html").read_text(encoding="utf-8"))
    opening = page[: page.index(" on the sealed samplesGreen")]
    for claim in ("Agreement improved on", "opened once", "not checked against people"):
        assert claim in opening
    for fact in (
        CLEAR,
        "UTC, automatically",
        "seed 3",
        "openai/judge-b, served as judge-b",
        "temperature 0)",
        "up to 5 a dimension",
    ):
        assert fact in page


def test_the_conclusion_claims_only_what_the_intervals_support(finished):
    facts = Facts(Workbench(finished)._project)
    [pair] = facts.sealed.after.dimensions[MARKUP].agreement.pairs
    pair.intervals = {"pearson": (0.8, 1), "mad": (0, 0.4)}
    assert conclude(facts.run, Stop()).tone == "good"
    facts.run.status = "plateau"
    assert conclude(facts.run, Stop()).tone == "warn"
    facts.run.status = "converged"
    pair.intervals["pearson"] = (0.7, 1)
    facts.sealed.gains[MARKUP].low = -0.01
    tone, title, _, _, lines = conclude(facts.run, Stop())
    assert (tone, "not beyond doubt" in title, "improved" in " ".join(lines)) == ("warn", True, False)


@pytest.mark.skipif(not CHROMIUM, reason="needs Chromium")
def test_offline_it_requests_nothing_and_markup_stays_text(finished, tmp_path):
    Workbench(finished).report(tmp_path / "r.html")
    with chromium() as browser:
        page, requests = browser.new_context(offline=True).new_page(), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((tmp_path / "r.html").as_uri())
        assert requests == [page.url]
        assert page.locator("script, img, a, link").count() == 0
        assert page.locator("svg circle").count() == len(Workbench(finished).comparable_rounds()) > 1
        assert MARKUP in page.inner_text("body")


def test_an_unfinished_or_outdated_run_says_so_and_shows_no_sealed_sample(tmp_path, server):
    server.answer = ambiguous
    workbench = Workbench(make_project(tmp_path, server.url, 40, edits={"candidates": 1}))
    assert "has not been measured" in workbench.report()
    sealed = [sample.text for sample in workbench._project.splits.of("sealed")]
    workbench.run("later")
    waiting = workbench.report()
    workbench.change_settings(stop={"max_rounds": 0, "min_correlation": 0.9})
    Workbench(tmp_path).run()
    assert any(text in Workbench(tmp_path).report() for text in sealed)
    workbench.change_settings(stop={"max_rounds": 0, "min_correlation": 0.5})
    for page, title in ((waiting, "is not finished"), (Workbench(tmp_path).report(), "is out of date")):
        assert title in page
        assert not any(text in page for text in sealed)


def test_no_key_address_or_path_is_shown(tmp_path, server):
    def answer(call):
        if essay_number(call) % 4 == 0:
            return Failure(400, "Prompt too long for /srv/models/big.gguf on gpu-7.internal")
        return agreeing(call)

    server.answer = answer
    judges = [{"model": f"openai//srv/models/{n}.gguf", "api_base": server.url, "api_key_env": "MY_PASS"} for n in "ab"]
    make_project(tmp_path, server.url, 30, judges=judges, stop={"max_rounds": 0})
    (tmp_path / ".env").write_text("MY_PASS=open&sesame\n")
    rubric = tmp_path / "rubric.yaml"
    rubric.write_text(rubric.read_text().replace("Short essays.", f"See {server.url} {tmp_path} open&sesame"))
    workbench = Workbench(tmp_path)
    workbench.run()
    page = workbench.report()
    assert "too long for the model" in page
    for private in ("sesame", "127.0.0.1", str(tmp_path), "/srv/", "gpu-7"):
        assert private not in page


def test_inputs_are_never_overwritten_and_streamlit_is_not_loaded(finished):
    assert "input files" in calibrator("report", finished, "--out", finished / "samples.csv").stderr
    assert "end its name in .html" in calibrator("report", finished, "--out", finished / "r.pdf").stderr
    code = "import sys, calibrator.present.report.page; sys.exit('streamlit' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_the_terminal_and_the_report_give_one_conclusion(finished):
    conclusion = Workbench(finished).conclusion()
    for shown in (calibrator("run", finished).stdout, html.unescape(Workbench(finished).report())):
        assert all(line in shown for line in (conclusion.title, conclusion.sentence, *conclusion.details))

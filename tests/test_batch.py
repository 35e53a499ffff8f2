"""`score --batch`, through the command line and litellm, against a stand-in service."""

import pytest

from calibrator.core.spending import total
from calibrator.files.yaml import dump_yaml
from calibrator.workbench import Workbench
from tests import scenarios
from tests.batch_service import BatchServer
from tests.loopback import Completion, Failure
from tests.scenarios import calibrator, calibrator_json, essay_number, make_project, read_ratings, spawn, truth

KEY = "sk-batch-0123456789"


@pytest.fixture
def service():
    service = BatchServer(scenarios.agreeing)
    yield service
    service.stop()


@pytest.fixture
def project(tmp_path, service):
    return make_project(tmp_path, service.url, count=10)


def score(project, *options):
    return calibrator("score", project, "--out", project / "out.csv", *options)


def to_the_end(project, service, *options):
    for _ in range(12):
        result = score(project, "--batch", *options)
        if result.exit_code != 3:
            return result
        service.finish()
    raise AssertionError("the batches never end")


def assert_right_and_paid_once(project, service, count=20):
    rows = read_ratings(project / "out.csv")
    assert [float(row["score"]) for row in rows] == [truth(int(row["sample_id"])) for row in rows]
    assert len(rows) == len(service.calls) + len(service.billed) == total(Workbench(project).spend()).calls == count
    assert service.files == {}


def test_submit_leave_and_collect_into_the_store_that_plain_scoring_uses(project, service, monkeypatch):
    monkeypatch.setattr("calibrator.providers.batch.caller.LINES_A_FILE", 4)
    for _ in range(2):
        result = score(project, "--batch")
        assert (result.exit_code, sorted(service.submitted)) == (3, [1, 1, 4, 4, 4, 4])
        assert "again later" in result.stdout and not (project / "out.csv").exists()
    service.finish()
    assert score(project, "--batch").exit_code == score(project).exit_code == 0
    assert_right_and_paid_once(project, service)
    assert {**service.billed[0].body, "messages": 0} == {**service.calls[0].body, "messages": 0}


def test_a_bad_output_name_is_refused_before_anything_is_submitted(project, service):
    assert (calibrator("score", project, "--batch", "--out", project / "out.doc").exit_code, service.calls) == (1, [])


def test_files_are_split_by_bytes_and_equal_texts_are_sent_once(project, service, monkeypatch):
    monkeypatch.setattr("calibrator.providers.batch.caller.BYTES_A_FILE", 20_000)
    monkeypatch.setattr("calibrator.project.scoring.REQUESTS_AT_ONCE", 1)
    rows = "".join(f"{n},Essay {n % 60} 很好\n" for n in range(240))
    (project / "samples.csv").write_text(f"id,text\n{rows}", encoding="utf-8")
    score(project, "--batch")
    assert sum(service.submitted) == 2 * 59
    assert 18_000 < max(len(content) for _, content in service.files.values()) <= 20_000


def test_an_azure_deployment_that_takes_no_live_call_is_probed_by_a_batch_of_one(tmp_path, service, monkeypatch):
    monkeypatch.setattr("calibrator.providers.batch.service.SECONDS_BETWEEN_FILE_CHECKS", 0)
    monkeypatch.setenv("MY_KEY", KEY)
    service.answer = lambda c: Failure(400, "No temperature") if "temperature" in c.body else scenarios.agreeing(c)
    azure = {"api_base": service.url.removesuffix("/v1"), "api_key_env": "MY_KEY", "api_version": "2024-10-21"}
    judges = [{"model": f"azure/night-{n}", **azure} for n in "ab"]
    assert to_the_end(make_project(tmp_path, service.url, count=10, judges=judges), service).exit_code == 0
    assert service.submitted == [1, 1, 1, 1, 9, 9]
    assert {headers["api-key"] for headers in service.headers_seen} == {KEY}
    assert_right_and_paid_once(tmp_path, service)


def test_the_live_probe_finds_refused_parameters_before_any_line_is_sent(project, service):
    def answer(call):
        if "temperature" in call.body:
            return Failure(400, "Unsupported value: temperature")
        schema = call.body["response_format"]["type"] == "json_schema"
        return Failure(400, "No json_schema here") if schema else scenarios.agreeing(call)

    service.answer = answer
    assert to_the_end(project, service).exit_code == 0
    assert (service.submitted, len(service.billed)) == ([9, 9], 18)


def test_unreadable_replies_are_asked_again_once_and_failed_lines_a_bounded_number_of_times(project, service):
    seen = []

    def answer(call):
        seen.append(number := essay_number(call))
        if number == 4 and call.body["max_tokens"] == 2048:
            return Completion('{"reason": "It', "length")
        special = {1: "No idea.", 2: Failure(500), 3: Failure(400, "maximum context length exceeded")}
        return special.get(number) or scenarios.agreeing(call)

    service.answer = answer
    assert to_the_end(project, service).exit_code == score(project, "--batch").exit_code == 0
    assert [seen.count(number) // 2 for number in range(6)] == [1, 2, 3, 1, 2, 1]
    failed = {row["sample_id"]: row["error"] for row in read_ratings(project / "out.csv") if not row["score"]}
    assert set(failed) == {"001", "002", "003"} and "too long" in failed["003"]

    assert to_the_end(project, service, "--retry-failed").exit_code == 0
    assert [seen.count(number) // 2 for number in range(6)] == [1, 3, 6, 2, 2, 1]


def test_an_expired_batch_keeps_its_partial_output(project, service):
    score(project, "--batch")
    service.finish("expired", reached=4)
    to_the_end(project, service)
    assert service.submitted == [9, 9, 5, 5]
    assert_right_and_paid_once(project, service)


def test_a_cancelled_batch_is_not_sent_again(project, service):
    score(project, "--batch")
    service.finish("cancelled", reached=4)
    assert "10 ratings failed" in score(project, "--batch").stderr
    score(project)
    assert_right_and_paid_once(project, service)


def test_a_full_queue_is_fed_less_at_a_time_and_any_other_rejection_is_named(project, service):
    score(project, "--batch")
    service.reject("model_not_found", "Not for batches")
    assert "model_not_found: Not for batches" in score(project, "--batch").stderr
    score(project, "--batch")
    service.reject("token_limit_exceeded", "Enqueued token limit reached")
    to_the_end(project, service)
    assert service.submitted[4:] == [4, 4, 4, 4, 1, 1]
    assert_right_and_paid_once(project, service)


@pytest.mark.parametrize("moment", ["POST files", "POST batches", "GET files", "DELETE files"])
def test_a_kill_once_the_service_has_acted_neither_pays_twice_nor_loses_a_reply(project, service, moment):
    if not moment.startswith("POST"):
        score(project, "--batch")
        service.finish()
    process = spawn("score", project, "--batch", "--out", project / "out.csv")
    service.after = lambda method, path: process.kill() if f"{method} {path}".startswith(moment) else None
    process.communicate()
    assert process.returncode not in (0, 1, 3)
    service.after = lambda method, path: None
    for number in range(5):
        service.batches[f"other-{number}"] = {"id": f"other-{number}", "input_file_id": "x", "status": "completed"}
    to_the_end(project, service)
    assert service.submitted == [9, 9]
    assert_right_and_paid_once(project, service)


@pytest.mark.parametrize("started", [True, False])
def test_an_unconfirmed_start_is_sent_again_only_when_it_stays_off_the_list(project, service, monkeypatch, started):
    service.after = lambda method, path: Failure(500) if (method, path) == ("POST", "batches") else None
    assert (score(project, "--batch").exit_code, service.submitted) == (1, [9])
    service.after = lambda method, path: None
    if not started:
        service.batches.clear()
    assert (score(project, "--batch").exit_code, service.submitted) == (3, [9, 9])
    monkeypatch.setattr("calibrator.providers.batch.lifecycle.SECONDS_TO_BE_LISTED", 0)
    to_the_end(project, service)
    assert_right_and_paid_once(project, service)


@pytest.mark.parametrize("cut", [lambda content: content[:-20], lambda content: content.split(b"\n", 1)[1]])
def test_a_short_download_is_fetched_again_and_not_paid_for_again(project, service, cut):
    score(project, "--batch")
    service.finish()
    file, (fields, content) = list(service.files.items())[-1]
    service.files[file] = fields, cut(content)
    assert score(project, "--batch").exit_code == 1
    service.files[file] = fields, content
    assert score(project, "--batch").exit_code == 0
    assert_right_and_paid_once(project, service)


def test_replies_are_kept_though_the_rubric_samples_and_judges_have_changed(tmp_path, service):
    settings = {"count": 10, "judge": {"temperature": None}}
    score(make_project(tmp_path, service.url, **settings), "--batch")
    service.finish()
    make_project(tmp_path, service.url, count=1)
    (tmp_path / "rubric.yaml").write_text(dump_yaml(scenarios.rubric(level3="Middling.")), encoding="utf-8")
    assert score(tmp_path, "--batch").exit_code == 0
    make_project(tmp_path, service.url, **settings)
    assert (score(tmp_path, "--version", 1).exit_code, len(service.calls), len(service.billed)) == (0, 4, 18)


def test_nothing_else_pays_while_batches_are_pending_unless_they_are_abandoned(project, service):
    score(project, "--batch")
    for result in (score(project), calibrator("run", project)):
        assert (result.exit_code, len(service.calls)) == (1, 2) and "twice" in result.stderr
    result = score(project, "--abandon-batches")
    assert (result.exit_code, len(service.calls)) == (0, 20)
    assert all(name in result.stderr for name in service.batches)


def test_only_what_fits_the_budget_at_its_dearest_is_submitted(tmp_path, service):
    settings = {"count": 30, "judge": {"max_tokens": 50}}
    project = make_project(tmp_path, service.url, budget={"tokens": 5000}, **settings)
    score(project, "--batch")
    first = list(service.submitted)
    assert "no room" in score(project, "--batch").stderr
    assert service.submitted == first and 0 < sum(first) < 15
    for _ in range(40):
        service.finish()
        if (result := score(project, "--batch")).exit_code != 3:
            break
    assert "Raise the budget" in result.stderr
    assert 3500 < total(Workbench(project).spend()).tokens <= 5000
    to_the_end(make_project(tmp_path, service.url, **settings), service)
    assert_right_and_paid_once(project, service, 60)


def test_the_estimate_and_the_spend_use_the_listed_batch_price(tmp_path, service):
    judges = [{"model": f"openai/{name}", "api_base": service.url} for name in ("gpt-4o-mini", "gpt-5")]
    project = make_project(tmp_path, service.url, count=10, judges=judges)
    live, batch = (calibrator_json("score", project, "--dry-run", *o)[1]["estimate"] for o in ([], ["--batch"]))
    assert batch["first"]["cost"] == pytest.approx(live["first"]["cost"] / 2)
    assert service.headers_seen == []
    score(project, "--batch")
    assert calibrator_json("score", project, "--dry-run", "--batch")[1]["estimate"]["first"]["calls"] == 0
    service.finish()
    spend = calibrator_json("score", project, "--batch", "--out", project / "out.csv")[1]["spend"]
    assert spend[0]["cost"] == pytest.approx(9 * (100 * 0.075 + 20 * 0.3) / 1e6)
    assert not {"temperature", "max_tokens"} & set(service.billed[-1].body)


def test_judges_without_a_service_are_asked_directly(tmp_path, service):
    service.after = lambda method, path: Failure(404)
    judges = [{"model": f"{provider}/{provider}-judge", "api_base": service.url} for provider in ("openai", "deepseek")]
    result = score(make_project(tmp_path, service.url, count=10, judges=judges), "--batch")
    assert (result.exit_code, result.stderr.count("asked directly")) == (0, 2)
    assert_right_and_paid_once(tmp_path, service)


def test_the_providers_key_stays_away_from_another_server(project, service, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    assert to_the_end(project, service).exit_code == 0
    assert KEY not in str(service.headers_seen)


def test_an_echoed_key_reaches_neither_the_terminal_nor_a_file(tmp_path, service, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    project = make_project(tmp_path, service.url, count=10, judge={"api_key_env": "MY_KEY"})
    score(project, "--batch")
    service.after = lambda method, path: Failure(401, f"Bad key {KEY}")
    denied = score(project, "--batch")
    service.after, service.answer = lambda method, path: None, lambda call: Failure(400, f"Bad line {KEY}")
    service.finish()
    for result in (denied, score(project, "--batch")):
        assert "[key]" in result.stderr and KEY not in result.output
    assert not any(KEY.encode() in path.read_bytes() for path in project.rglob("*") if path.is_file())

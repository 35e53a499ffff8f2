import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from calibrator.core.errors import BudgetSpent, CalibratorError
from calibrator.core.listener import Listener
from calibrator.core.settings import Judge, Settings
from calibrator.files.yaml import dump_yaml
from calibrator.providers.caller import Caller
from calibrator.providers.embeddings import Embedder
from calibrator.providers.hosted.embeddings import CHUNK_BYTES, chunks
from calibrator.providers.keys import Keys
from calibrator.store import Store
from calibrator.workbench import Workbench
from tests.loopback import Call, Handler
from tests.scenarios import calibrator_json, make_project, rubric

EMBEDDED = "embedded/multilingual-minilm"


class EmbeddingHandler(Handler):
    """The server's `answer` takes the texts, and returns their vectors or a status."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.calls.append(Call(body, {name.lower(): value for name, value in self.headers.items()}))
        answer = self.server.answer(body["input"])
        if isinstance(answer, int):
            return self.send(answer, {"error": {"message": f"No, {self.headers['Authorization']}"}})
        data = [{"object": "embedding", "index": i, "embedding": vector} for i, vector in enumerate(answer)]
        usage = dict.fromkeys(("prompt_tokens", "total_tokens"), 5 * len(body["input"]))
        return self.send(200, {"object": "list", "model": body["model"], "data": data[::-1], "usage": usage})


def count_letters(texts):
    return [[float(text.count(letter)) for letter in "ab"] for text in texts]


@pytest.fixture
def opened(tmp_path, server):
    """Opens the project afresh, as a new process would."""
    server.RequestHandlerClass, server.answer = EmbeddingHandler, count_letters

    def open_project(model="openai/letters", budget=None, **options):
        settings = Settings(rubric="r.yaml", samples="s.csv", judges=["openai/judge"], budget=budget or {})
        store = Store(tmp_path)
        caller = Caller(settings, store, Keys(tmp_path), Listener(), {})
        judge = Judge(model=model, api_base=None if model.startswith("embedded/") else server.url, **options)
        return Embedder(judge, caller, store, Listener()), caller

    return open_project


def test_each_text_is_paid_for_once_for_each_model(opened, route, server):
    embed, caller = opened(price={"input": 2, "output": 0})
    assert embed(["aaabbbb", "b", "aaabbbb"]) == pytest.approx(np.array([[0.6, 0.8], [0, 1], [0.6, 0.8]]))
    [spend] = caller.spend()
    assert (spend.purpose, spend.tokens, spend.cost) == ("embeddings", 10, pytest.approx(2e-5))
    opened()[0](["b", "a"])
    opened("openai/other")[0](["b"])
    assert [call.body["input"] for call in server.calls] == [["aaabbbb", "b"], ["a"], ["b"]]
    assert opened()[1].spend()[-1].cost is None


@pytest.mark.parametrize("command", [["run"], ["score", "--out", "unused.csv"]])
def test_estimates_count_the_embeddings_not_yet_paid_for(opened, server, tmp_path, command):
    model = {"model": "openai/letters", "api_base": server.url, "price": {"input": 2, "output": 0}}
    project = make_project(tmp_path / "project", server.url, count=30, embeddings=model)
    (project / "corpus.txt").write_text("\n".join(f"Older essay {n} about boats." for n in range(20)))
    novelty = {"name": "fresh", "metric": "novelty", "corpus": "corpus.txt"}
    (project / "rubric.yaml").write_text(dump_yaml(rubric() | {"computed": [novelty]}))

    def foreseen():
        _, document = calibrator_json(command[0], project, *command[1:], "--dry-run")
        return [row for row in document["estimate"]["first"]["judges"] if row["purpose"] == "embeddings"]

    [row] = foreseen()
    assert not server.calls
    workbench = Workbench(project)
    workbench._project.computer.ensure(workbench.version().rubric.computed[0])
    sent = "".join(text for call in server.calls for text in call.body["input"])
    assert row["calls"] == len(server.calls) == 5
    assert row["prompt_tokens"] == pytest.approx(len(sent) / 4, rel=0.15)
    assert row["cost"] == pytest.approx(row["prompt_tokens"] * 2e-6)
    assert foreseen() == []


def test_a_long_text_is_the_mean_of_its_chunks(opened):
    assert opened()[0](["a" * 3000 + "b" * 3000])[0] == pytest.approx([0.5**0.5] * 2)


@given(st.text("a 字😀", min_size=1, max_size=8), st.integers(1, 2000), st.text("a字", min_size=1, max_size=3))
def test_chunks_fit_and_lose_only_spaces(piece, times, end):
    text = piece * times + end * times
    assert all(len(chunk.encode()) <= CHUNK_BYTES and chunk.strip() for chunk in chunks(text))
    assert "".join(chunks(text)).replace(" ", "") == text.replace(" ", "")


def test_the_budget_stops_the_work_and_what_was_paid_for_is_kept(opened, server):
    texts = ["a" + str(i) for i in range(100)]
    embed, caller = opened(budget={"tokens": 250})
    with pytest.raises(BudgetSpent):
        embed(texts)
    assert 0 < caller.spend()[0].tokens <= 250
    opened()[0](texts)
    assert sorted(text for call in server.calls for text in call.body["input"]) == sorted(texts)


def test_a_passing_fault_is_retried(opened, server):
    faults = [503, 429]
    server.answer = lambda texts: faults.pop() if faults else count_letters(texts)
    assert opened()[0](["a"]).tolist() == [[1, 0]]


@pytest.mark.parametrize("answer", [[[0.0, 0.0], [1.0, 0.0]], [[1.0, 0.0]], [[1.0], [1.0, 0.0]], 400])
def test_an_unusable_answer_is_an_error_and_is_asked_for_again(opened, server, answer):
    embed, _ = opened()
    server.answer = lambda texts: answer
    with pytest.raises(CalibratorError, match="openai/letters"):
        embed(["a", "b"])
    server.answer = count_letters
    assert embed(["a", "b"]).tolist() == [[1, 0], [0, 1]]


def test_a_server_gets_only_its_own_key_and_errors_hide_it(opened, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "provider-secret")
    monkeypatch.setenv("OWN_KEY", "server-secret")
    opened()[0](["a"])
    server.answer = lambda texts: 401
    with pytest.raises(CalibratorError, match=r"denied access.*\[key\]"):
        opened(api_key_env="OWN_KEY")[0](["b"])
    assert [call.headers["authorization"] for call in server.calls] == ["Bearer not-needed", "Bearer server-secret"]


def test_judges_and_embedding_models_cannot_swap_places(opened):
    with pytest.raises(CalibratorError, match="makes no embeddings"):
        opened("embedded/flan-t5-base")
    with pytest.raises(CalibratorError, match="cannot judge"):
        opened()[1].dispatcher(Judge(model=EMBEDDED))


@pytest.mark.real_models
def test_the_embedded_model_pairs_translations_and_reads_to_the_end(opened):
    embed, _ = opened(EMBEDDED)
    english = embed(["The cat is asleep on the sofa.", "Interest rates rose again.", "I missed the last train."])
    for others in (
        ["猫在沙发上睡觉。", "利率再次上升。", "我没赶上末班火车。"],
        ["Кошка спит на диване.", "Процентные ставки снова выросли.", "Я опоздал на последний поезд."],
    ):
        assert ((english @ embed(others).T > 0.7) == np.eye(3)).all()
    start = "The cat is asleep on the sofa. " * 60
    alone, continued = embed([start, start + "Interest rates rose again. " * 90]) @ english[1]
    assert continued > alone + 0.3

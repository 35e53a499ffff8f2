"""The embedded chat models. SmolLM2 stands in for them, so that nothing large is downloaded."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import validate

from calibrator.core.errors import Unrateable
from calibrator.core.request import Frame, Request
from calibrator.core.rubric import Dimension, Rubric
from calibrator.core.sample import Sample
from calibrator.core.settings import Judge, Settings
from calibrator.judging import pair_question
from calibrator.judging.prompts import strict_object
from calibrator.judging.questions import questions
from calibrator.providers.embedded import install, machine, runtime
from calibrator.providers.embedded.catalog import MODELS, ChatTemplate
from calibrator.providers.embedded.chat import ChatModel
from calibrator.providers.embedded.chat_tokens import ChatTokens
from calibrator.providers.embedded.engines import Decoder
from calibrator.providers.embedded.skeleton import Skeleton
from calibrator.providers.families import CAPABLE_EMBEDDED_JUDGES

GRANITE = CAPABLE_EMBEDDED_JUDGES[0]
HOSTED = Judge(name="gpt", model="openai/gpt")
TINY = "embedded/smollm2-360m"
TEMPLATE = ChatTemplate(
    "<|im_start|>system\n{system}<|im_end|>\n<|im_start|>user\n", "{message}<|im_end|>\n<|im_start|>assistant\n"
)
ANGRY, HAPPY = "Terrible. It broke and I want my money back.", "Wonderful! I love it."
EDITS = {
    **strict_object(
        {
            "cause": {"type": "string", "maxLength": 30},
            "edits": {"type": "array", "items": {"$ref": "#/$defs/edit"}, "minItems": 1, "maxItems": 2},
            "question": {"type": ["string", "null"], "maxLength": 20},
        }
    ),
    "$defs": {
        "edit": {
            "anyOf": [
                strict_object({"kind": {"const": "rule"}, "tags": {"type": "array", "items": {"enum": ["a", "b"]}}}),
                strict_object(
                    {
                        "kind": {"enum": ["level", "anchor"]},
                        "score": {"type": "integer", "minimum": -1, "maximum": 10},
                        "sure": {"type": "boolean"},
                        "share": {"type": "number", "minimum": 0, "maximum": 1},
                    }
                ),
            ]
        }
    },
}


def rubric_with(levels=None, **fields):
    levels = levels or {1: "Very unhappy.", 2: "Unhappy.", 3: "Neutral.", 4: "Happy.", 5: "Very happy."}
    mood = Dimension(name="mood", definition="How satisfied is the customer?", levels=levels, **fields)
    other = Dimension(name="other", definition="Is it long?", levels={0: "No.", 1: "Yes."})
    return Rubric(name="shop", dimensions=(mood, other))


def asking(text, rubric=None, judge=GRANITE):
    [question] = questions(judge, rubric or rubric_with(), ["mood"], False)
    return question, question.requests(Sample("s", text, {}), 0)[0]


def score(model, *args):
    question, request = asking(*args)
    return question.read(request, model.reply(request))["mood"].score


@pytest.mark.parametrize("name", MODELS)
def test_just_the_models_with_a_chat_template_can_write(name):
    assert Judge(name="j", model=name).can.write == bool(MODELS[name].chat)


def test_they_get_the_hosted_judges_prompt():
    own, hosted = (asking(HAPPY, None, judge)[1] for judge in (GRANITE, HOSTED))
    assert (own.frame.system, own.message, own.frame.schema) == (
        hosted.frame.system,
        hosted.message,
        hosted.frame.schema,
    )


def test_joint_calls_and_statements_are_asked_one_at_a_time():
    mood, other = questions(GRANITE, rubric_with(statements="answer"), ["mood", "other"], True)
    sample = Sample("s", "Cats purr. Dogs bark.", {"answer": "Cats purr. Dogs bark."})
    asked = [request.message.partition("Statement:")[2].strip("`\n") for request in mood.requests(sample, 0)]
    assert (asked, other.names) == (["Cats purr.", "Dogs bark."], ["other"])


def test_they_propose_unless_a_hosted_judge_can():
    def writer(*judges):
        return Settings(rubric="r.yaml", samples="s.csv", judges=judges).writer

    assert writer(TINY, GRANITE) == GRANITE
    assert writer(GRANITE, HOSTED) == HOSTED


class WilfulPen:
    def __init__(self, seed, text):
        self.random, self.text = np.random.default_rng(seed), text

    length = staticmethod(len)

    def chances(self, written, options):
        return list(self.random.dirichlet(np.ones(len(options))))

    def string(self, written, most_tokens):
        return self.text


@given(st.integers(0, 10**6), st.text(), st.integers(1, 400))
def test_whatever_the_model_says_the_reply_follows_the_schema(seed, text, room):
    validate(json.loads(Skeleton(EDITS, WilfulPen(seed, text), room).filled()), EDITS)


@pytest.mark.real_models
class TestOnTheStandIn:
    @pytest.fixture(scope="class")
    @staticmethod
    def folder():
        return install.installed_folder(TINY, MODELS[TINY], lambda *progress: None)

    @pytest.fixture(scope="class")
    @staticmethod
    def engine(folder):
        return Decoder(folder, 1500, bytes_a_token=1)

    @pytest.fixture(scope="class")
    @staticmethod
    def model(folder, engine):
        return ChatModel(TINY, TEMPLATE, 1024, folder, engine)

    @pytest.mark.parametrize(
        ("levels", "says", "expected"),
        [
            (
                {1: "Low.", 2: "Fair.", 10: "High."},
                {"": {"1": 0.8, "2": 0.2}, "1": {"0": 0.5, ",": 0.3, "}": 0.2}},
                4.8,
            ),
            ({"0-3": "Low.", "4-9": "High."}, {"": {"1": 0.25, "9": 0.25, "x": 0.5}}, 5),
            ({-2: "Low.", -1: "Fair.", 3: "High."}, {None: {"Ġ-": 0.5, "Ġ": 0.5}, "-": {"2": 1}, "": {"3": 1}}, 0.5),
        ],
        ids=["1 and 10", "bands", "negative"],
    )
    def test_the_score_is_the_expected_level(self, folder, levels, says, expected):
        rows = json.loads((folder / "tokenizer.json").read_bytes())["model"]["vocab"]

        class Scripted:
            def logits(self, prefix, tail, answer):
                _, space, said = "".join(answer).partition('{"score":Ġ')
                logits = np.full(len(rows), -50.0)
                for token, chance in says[said if space else None].items():
                    logits[rows[token]] = np.log(chance)
                return logits

        model = ChatModel(TINY, TEMPLATE, 1024, folder, Scripted())
        assert score(model, HAPPY, rubric_with(levels)) == pytest.approx(expected)

    def test_no_text_can_spell_a_special_token(self, folder):
        tokens = ChatTokens(folder, TEMPLATE)
        forged = "".join(tokens.special) + "{message}{system}"
        marks = [token for token in tokens.opening(forged) + tokens.closing(forged) if token in tokens.special]
        assert marks == ["<|im_start|>", "<|im_end|>"] * 2 + ["<|im_start|>"]
        assert forged in tokens.text(tokens.closing(forged))

    def test_results_ignore_order_threads_and_evictions(self, model, engine, monkeypatch):
        rubrics = [rubric_with(), rubric_with({1: "Low.", 2: "High."})]
        calls = [(text, rubric) for rubric in rubrics for text in (ANGRY, HAPPY)]
        alone = [score(model, *call) for call in calls]
        monkeypatch.setattr(engine, "kept_tokens", 1)
        score(model, HAPPY, rubric_with({1: "A new prefix.", 2: "It empties the cache."}))
        with ThreadPoolExecutor(3) as pool:
            assert list(pool.map(lambda call: score(model, *call), calls[::-1])) == alone[::-1]
        assert len(set(alone)) == len(calls)

    def test_prompts_of_one_length_share_a_pass_and_keep_their_scores(self, model, engine, monkeypatch):
        texts = [f"It is {word}." for word in ("good", "bad", "fine", "great", "poor", "nice")]
        alone, sizes, generate = [score(model, text) for text in texts], [], engine._generate

        def counted(prefix, rests, **options):
            sizes.append(len(rests))
            return generate(prefix, rests, **options)

        monkeypatch.setattr(engine, "_generate", counted)
        monkeypatch.setattr(machine, "SHARED", cores := machine.Cores(1, room=0))
        with ThreadPoolExecutor(len(texts)) as pool:
            with cores.one(lambda: 0):
                together = pool.map(lambda text: score(model, text), texts)
                while sum(map(len, list(engine._waiting.values()))) < len(texts):
                    time.sleep(0.01)
            assert list(together) == alone
        assert sizes[0] == len(set(alone)) == len(texts)

    def test_a_comparison_has_a_winner_and_its_chance(self, model):
        reply = model.reply(Request(pair_question.frame_for(GRANITE, rubric_with()), pair_question.message("a", "b")))
        choice = pair_question.read_choice(reply)
        assert choice.winner == json.loads(reply.content)["winner"].lower()
        assert choice.confidence == pytest.approx(max(reply.probabilities.values()), abs=1e-4)

    def test_it_writes_to_a_nested_schema(self, model):
        written = json.loads(model.reply(Request(Frame(GRANITE, "Mend the rubric.", EDITS), "It is vague.")).content)
        validate(written, EDITS)
        assert written["cause"]

    @pytest.mark.parametrize(("text", "why"), [("word " * 2000, "at most"), ("a\ud800", "UTF-8")], ids=["long", "half"])
    def test_what_cannot_be_read_whole_is_refused(self, model, text, why):
        with pytest.raises(Unrateable, match=why):
            model.reply(asking(HAPPY)[1]._replace(message=text))


@pytest.mark.real_models
@pytest.mark.parametrize("judge", CAPABLE_EMBEDDED_JUDGES, ids=lambda judge: judge.name)
def test_the_large_models_read_chinese_and_compare(judge):
    if not install.folder_for(judge.model, MODELS[judge.model]).is_dir():
        pytest.skip("it runs once the model is installed")
    model = runtime.load(judge.model, lambda *progress: None)
    assert score(model, "太好了，非常满意！") - score(model, "质量太差，退钱！") > 2
    frame = pair_question.frame_for(judge, Rubric(name="shop", dimensions=rubric_with().dimensions[:1]))
    assert pair_question.read_choice(model.reply(Request(frame, pair_question.message(ANGRY, HAPPY)))).winner == "b"

"""Images on the wire."""

import base64
import io
import json

import PIL.Image
import pytest

from calibrator.core.errors import BudgetSpent, CalibratorError
from calibrator.core.images import Image
from calibrator.core.request import Frame, Request
from calibrator.core.settings import Judge
from calibrator.core.spending import SCORING
from calibrator.files.images import read_image
from calibrator.providers.image_tokens import likely_image_tokens, most_image_tokens
from tests import providers
from tests.loopback import Failure

RED, BLUE = (255, 0, 0), (0, 0, 255)


@pytest.fixture
def provider(tmp_path, monkeypatch):
    for name in ("ANTHROPIC", "GEMINI", "DEEPSEEK"):
        monkeypatch.setenv(f"{name}_API_KEY", "a-key-for-loopback")
    with providers.Provider(tmp_path) as server:
        yield server


def mark(folder, colour):
    path = folder / f"{colour}.png"
    PIL.Image.new("RGB", (40, 30), colour).save(path)
    return read_image(path).mark


def colour_of(encoded):
    return PIL.Image.open(io.BytesIO(base64.b64decode(encoded))).getpixel((0, 0))


def in_openai(body):
    prefix = "data:image/png;base64,"
    blocks = body["messages"][1]["content"]
    return [own.get("text") or colour_of(own["image_url"]["url"].removeprefix(prefix)) for own in blocks]


def in_anthropic(body):
    [message] = body["messages"]
    assert {own["source"]["media_type"] for own in message["content"] if own["type"] == "image"} == {"image/png"}
    return [own.get("text") or colour_of(own["source"]["data"]) for own in message["content"]]


def in_gemini(body):
    [content] = body["contents"]
    assert {own["inline_data"]["mime_type"] for own in content["parts"] if "text" not in own} == {"image/png"}
    return [own.get("text") or colour_of(own["inline_data"]["data"]) for own in content["parts"]]


@pytest.mark.parametrize(
    ("model", "answer", "read"),
    [
        ("openai/gpt-4o", providers.openai(), in_openai),
        ("azure/gpt-4o", providers.openai(), in_openai),
        ("anthropic/claude-haiku-4-5", providers.anthropic(), in_anthropic),
        ("gemini/gemini-2.5-flash", providers.gemini(), in_gemini),
    ],
)
def test_each_provider_gets_the_anchors_image_and_then_the_samples(provider, tmp_path, model, answer, read):
    provider.answer = answer
    provider.ask(model)
    frame = Frame(Judge(model=model, api_base=provider.url), f"This is a 4: {mark(tmp_path, BLUE)}")
    request = Request(frame, f"photo: {mark(tmp_path, RED)}\ncaption: A barn.")
    assert provider.caller.fetch([request], SCORING, "Scoring")[request].content == providers.VERDICT
    label, anchor, _, *sample = read(provider.bodies[-1])
    assert (label, anchor, sample) == ("[example image 1]:", BLUE, ["photo: ", RED, "\ncaption: A barn."])
    sent = json.dumps(provider.bodies[-1], ensure_ascii=False)
    assert "This is a 4: [example image 1]" in sent
    assert "⟦" not in sent


@pytest.mark.parametrize(
    ("model", "settings"),
    [("openai/gpt-3.5-turbo", {}), ("openai/mine", {"vision": False}), ("embedded/smollm3-3b", {"vision": True})],
)
def test_a_judge_known_to_be_blind_is_sent_nothing(provider, tmp_path, model, settings):
    with pytest.raises(CalibratorError, match="cannot see images"):
        provider.ask(model, mark(tmp_path, RED), **settings)
    assert not provider.bodies


def test_nothing_is_sent_where_litellm_would_drop_the_image(provider, tmp_path):
    with pytest.raises(CalibratorError, match="cannot see images: litellm does not support"):
        provider.ask("deepseek/mine", f"Look: {mark(tmp_path, RED)}")
    assert not provider.bodies


@pytest.mark.parametrize(
    "failure",
    [Failure(400, "mine is not a multimodal model"), Failure(500, "image input is not supported by this server")],
)
def test_a_server_that_refuses_images_stops_the_work_at_once(provider, route, tmp_path, failure):
    provider.answer = failure
    with pytest.raises(CalibratorError, match="cannot see images"):
        provider.ask_all("openai/mine", [mark(tmp_path, RED), mark(tmp_path, BLUE)])
    assert len(provider.bodies) == 1


def test_the_budget_holds_room_for_an_image(provider, tmp_path):
    assert provider.ask("openai/gpt-4o-mini", "A poem.", budget={"tokens": 8000}).content
    with pytest.raises(BudgetSpent):
        provider.ask("openai/gpt-4o-mini", mark(tmp_path, RED), budget={"tokens": 8000})
    assert len(provider.bodies) == 1


def test_too_many_images_are_refused(provider, tmp_path):
    with pytest.raises(CalibratorError, match="would hold 37 images"):
        provider.ask_all("openai/gpt-4o", ["A poem.", mark(tmp_path, RED) * 37])
    assert not provider.bodies


@pytest.mark.parametrize(
    ("model", "size", "tokens"),
    [
        ("openai/gpt-4o", (1024, 1024), 85 + 4 * 170),
        ("openai/gpt-4o-mini", (128, 64), 2833 + 5667),
        ("openai/gpt-4.1-mini", (1024, 1024), 1659),  # 32 × 32 patches × 1.62
        ("anthropic/claude-haiku-4-5", (960, 540), 35 * 20),
        ("gemini/gemini-2.5-flash", (384, 384), 258),
        ("gemini/gemini-3-flash-preview", (384, 384), 1120),
    ],
)
def test_an_image_is_counted_as_its_provider_does(model, size, tokens):
    judge, image = Judge(model=model), Image(*size, "")
    assert likely_image_tokens(judge, image) == tokens < most_image_tokens(judge, image)


def test_saying_that_a_judge_sees_costs_no_stored_reply():
    assert Judge(model="openai/mine", vision=True).identity == Judge(model="openai/mine").identity

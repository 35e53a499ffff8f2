"""A small calibration, a comparison and a retry. `make test-live` runs them against each provider whose key is in the
environment. `make test` only rehearses them on loopback."""

import os

import pandas as pd
import pytest

from calibrator import Project, rank
from calibrator.core.settings import Judge
from calibrator.files.yaml import dump_yaml
from calibrator.providers.families import judges_for
from calibrator.providers.hosted.chat import HostedBackend
from tests.scenarios import calibrator, read_ratings, verdict

OPINIONS = {
    1: "is dreadful, and I want my money back",
    2: "is a little disappointing",
    3: "is neither good nor bad",
    4: "is quite good",
    5: "is superb, the best I have owned",
}
THINGS = ("kettle", "tent", "desk lamp", "bicycle pump", "raincoat", "keyboard", "frying pan", "suitcase", "radio")
LEVELS = {1: "Very unhappy.", 2: "Mildly unhappy.", 3: "Neutral.", 4: "Mildly pleased.", 5: "Delighted."}
RUBRIC = {
    "name": "reviews",
    "dimensions": [{"name": "satisfaction", "definition": "How pleased is the buyer?", "levels": LEVELS}],
}


def by_the_words(text, dimension=None):
    """The second judge of each calibration, so that one key is enough."""
    return next(level for level, opinion in OPINIONS.items() if opinion in text)


def rehearse(call):
    if "winner" not in str(call.body.get("response_format")):
        return verdict(by_the_words(call.user))
    first, second = sorted(
        (call.user.index(opinion), level) for level, opinion in OPINIONS.items() if opinion in call.user
    )
    return {"reason": "It is happier.", "winner": "A" if first[1] > second[1] else "B"}


WITH_KEYS = [pytest.param(judge, id=judge.name, marks=pytest.mark.live) for judge in judges_for(os.environ)]
NO_KEYS = pytest.param(None, id="live", marks=[pytest.mark.live, pytest.mark.skip("no provider's key is set")])


@pytest.fixture(params=[pytest.param(None, id="rehearsal"), *(WITH_KEYS or [NO_KEYS])])
def judge(request, server, monkeypatch):
    if request.param:
        monkeypatch.setattr("calibrator.providers.dispatcher.FIRST_BACKOFF_SECONDS", 1)
    server.answer = rehearse
    return request.param or Judge(model="openai/rehearsal", api_base=server.url)


def create(folder, things, judges):
    (folder / "rubric.yaml").write_text(dump_yaml(RUBRIC), encoding="utf-8")
    texts = [f"The {thing} {opinion}." for thing in things for opinion in OPINIONS.values()]
    samples = pd.DataFrame({"id": texts, "text": texts})
    settings = {"stop": {"max_rounds": 1}, "budget": {"tokens": 400_000}}
    return Project.create(folder / "project", folder / "rubric.yaml", samples, judges=judges, **settings)


def test_a_small_calibration_ends_with_plain_reviews_rated_alike(tmp_path, judge):
    project = create(tmp_path, THINGS, [judge, by_the_words])
    project.run(approve="auto")
    ratings = project.score()
    assert ratings["score"].notna().all()
    assert ratings["score"].corr(ratings["sample_id"].map(by_the_words)) > 0.8
    assert project.agreement()["ccc"].iloc[-1] > 0.6


def test_a_comparison_puts_the_happiest_review_above_the_angriest(tmp_path, judge):
    ranking = rank(create(tmp_path, THINGS[:1], [judge]).compare(pairs_per_sample=4))
    best_first = [by_the_words(text) for text in ranking["id"]]
    assert best_first.index(5) < best_first.index(1)


def test_an_unreadable_reply_is_asked_for_again(tmp_path, judge, monkeypatch):
    complete = HostedBackend.complete

    async def spoiling(model, request):
        reply = await complete(model, request)
        spoilt = OPINIONS[5] in request.message and request.attempt < 2
        return reply._replace(content="Let me think.") if spoilt else reply

    def scores(*options):
        calibrator("score", tmp_path / "project", "--out", tmp_path / "out.csv", *options)
        return [bool(row["score"]) for row in read_ratings(tmp_path / "out.csv")]

    monkeypatch.setattr(HostedBackend, "complete", spoiling)
    create(tmp_path, THINGS[:1], [judge])
    assert scores() == [True] * 4 + [False]
    assert scores("--retry-failed") == [True] * 5

import json
from collections import Counter
from contextlib import closing

import pytest

from calibrator.core.errors import CalibratorError
from calibrator.core.request import Reply
from calibrator.core.sample import Sample
from calibrator.project.dealing import place_samples
from calibrator.store import Store
from calibrator.workbench import Workbench
from tests import scenarios
from tests.scenarios import calibrator, make_project, read_ratings


@pytest.fixture
def server(server):
    server.answer = scenarios.agreeing
    return server


def limited(folder, url, limit, count=200, **settings):
    return make_project(folder, url, count, samples={"path": "samples.csv", "limit": limit}, **settings)


def placed(folder, samples, seed=0, **options):
    with closing(Store(folder)) as store:
        return {id_: p.split for id_, p in place_samples(store, samples, seed, **options).items() if p.split}


def numbered(count, group_size=None):
    return [Sample(str(n), f"text {n}", {}, group_size and f"g{n // group_size}") for n in range(count)]


class Counting:
    concurrency = 8
    calls = 0

    async def complete(self, request):
        self.calls += 1
        if request.frame.judge.name == "writer":
            return Reply("Yes", "stop")
        return Reply(json.dumps(scenarios.verdict(scenarios.truth(int(request.message.split()[2])))), "stop")


def test_a_run_on_20000_samples_makes_no_more_calls_than_on_400(tmp_path, server):
    calls = {}
    for count in (400, 20_000):
        models = Counting()
        backends = {f"openai/{name}": models for name in ("judge-a", "judge-b", "writer")}
        run = Workbench(make_project(tmp_path / str(count), server.url, count), backends=backends).run("auto")
        assert (run.status, run.sealed.samples) == ("converged", 120)
        calls[count] = models.calls
    assert 800 <= calls[20_000] <= calls[400]


def test_the_subset_follows_the_seed_and_not_the_row_order(tmp_path):
    first = placed(tmp_path / "a", numbered(1000), limit=100)
    assert Counter(first.values()) == {"work": 25, "check": 45, "sealed": 30}
    assert placed(tmp_path / "b", numbered(1000)[::-1], limit=100) == first
    assert len(placed(tmp_path / "c", numbered(1000), seed=1, limit=100).keys() & first) < 30


def test_the_subset_keeps_groups_whole_and_takes_every_rated_sample(tmp_path):
    subset = placed(tmp_path / "a", numbered(700, 7), limit=100, rated={"0", "699"})
    assert {"0", "699"} < subset.keys()
    assert list(Counter((int(id_) // 7, split) for id_, split in subset.items()).values()) == [7] * 14
    rated = {str(n) for n in range(150)}
    assert placed(tmp_path / "b", numbered(700), limit=100, rated=rated).keys() == rated


def test_a_higher_limit_adds_samples_and_no_limit_moves_or_drops_one(tmp_path):
    first = placed(tmp_path, numbered(600), limit=100)
    assert placed(tmp_path, numbered(900), seed=3, limit=100) == first
    raised = placed(tmp_path, numbered(900), limit=200)
    assert first.items() < raised.items()
    assert Counter(raised.values()) == {"work": 50, "check": 90, "sealed": 60}
    assert placed(tmp_path, numbered(900), limit=50) == raised


@pytest.mark.parametrize("first_limit", [100, None])
def test_a_mended_sample_stays_in_the_subset(tmp_path, first_limit):
    first = placed(tmp_path, numbered(600), limit=first_limit)
    assert placed(tmp_path, [Sample(s.id, f"{s.text}.", {}) for s in numbered(600)], limit=100) == first


def test_the_subset_is_told_and_scoring_takes_all_without_changing_it(tmp_path, server):
    project = limited(tmp_path, server.url, 60)
    assert "Calibrating uses 60 of the 200 samples" in calibrator("run", project).stderr
    assert len({scenarios.essay_number(call) for call in server.calls if call.model != "writer"}) == 60
    before = Workbench(project)._project.splits.placements

    calibrator("score", project, "--out", tmp_path / "ratings.csv")
    assert len(read_ratings(tmp_path / "ratings.csv")) == 400
    workbench = Workbench(project)
    assert workbench._project.splits.placements == before
    assert workbench.current_run().sealed.samples == 18
    assert "60 samples drawn from 200" in workbench.report()
    ratings = workbench.stored_ratings("clarity")
    assert len(set(workbench._project.as_judged(ratings, workbench.version().rubric.dimensions[0]).units)) == 200

    assert Workbench(limited(tmp_path, server.url, 100)).current_run() is None
    assert Workbench(project).run().sealed.samples == 30


def test_a_sample_joins_the_subset_when_a_person_rates_it(tmp_path, server):
    workbench = Workbench(limited(tmp_path, server.url, 60))
    workbench.run()
    before = workbench._project.splits.subset
    outside = next(sample for sample in workbench._project.samples if sample not in before)
    workbench.rate(outside.id, "clarity", 3)
    assert {sample.id for sample in workbench._project.splits.subset} == {sample.id for sample in [*before, outside]}


def test_a_run_computes_dimensions_for_the_subset_and_scoring_for_all(tmp_path, server):
    project = limited(tmp_path, server.url, 60)
    rubric = {**scenarios.rubric(), "computed": [{"name": "size", "metric": "distinct_n"}]}
    (project / "rubric.yaml").write_text(json.dumps(rubric))
    workbench = Workbench(project)
    workbench.run()
    [spec] = workbench.version().rubric.computed
    assert len(workbench._project.computer.stored(spec)) == 60
    assert sum(rating.dimension == "size" and rating.score is not None for rating in workbench.ratings()) == 200


def test_groups_too_large_for_the_limit_are_refused_before_any_call(tmp_path, server):
    project = make_project(tmp_path, server.url, 200, samples={"path": "samples.csv", "limit": 60, "group": "topic"})
    with pytest.raises(CalibratorError, match="room for too few whole groups"):
        Workbench(project).run()
    assert not server.calls

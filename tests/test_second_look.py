"""An inconclusive trial draws once on samples that the subset left unused."""

import pytest

from calibrator.core.spending import total
from calibrator.workbench import Workbench
from tests import scenarios
from tests.scenarios import CLEAR, essay_number, make_project, truth, verdict

SETTINGS = {"edits": {"align": False, "candidates": 1}, "stop": {"min_correlation": 0.99, "max_rounds": 1}}


def limited(folder, server, count, limit=60):
    return Workbench(
        make_project(folder, server.url, count, samples={"path": "samples.csv", "limit": limit}, **SETTINGS)
    )


def tried(folder, server, count, mends):
    """Judge b is wrong on six check samples and on every third unused one. The edit `mends` so many of the six."""
    workbench = limited(folder, server, count)
    workbench.estimate_run()
    check = [int(sample.id) for sample in workbench.split("check") if truth(int(sample.id)) != 3][:6]
    unused = [int(sample.id) for sample in workbench.samples if not workbench.split_of(sample)][::3]

    def answer(call):
        if call.model == "writer":
            return scenarios.rewordings(CLEAR)
        number = essay_number(call)
        wrong = call.model == "judge-b" and number in (check[mends:] if CLEAR in call.system else check + unused)
        return verdict(6 - truth(number) if wrong else truth(number))

    server.answer = answer
    estimate = workbench.estimate_run()
    workbench.run()
    assert len(server.calls) <= total(estimate.at_most).calls
    [proposal] = workbench.waiting()
    return workbench, proposal


@pytest.mark.parametrize(
    ("count", "mends", "samples", "confidence", "kept"),
    [(60, 1, 27, 0.95, False), (200, 1, 54, 0.975, True), (200, 0, 27, 0.975, False), (200, 6, 27, 0.975, True)],
    ids=["none unused", "unclear at first", "no gain to confirm", "clear at once"],
)
def test_only_an_unclear_gain_is_looked_at_again_and_the_looks_share_the_error_rate(
    tmp_path, server, count, mends, samples, confidence, kept
):
    trial = tried(tmp_path, server, count, mends)[1].trial
    assert (trial.gain.n, trial.confidence, trial.is_worth_keeping) == (samples, pytest.approx(confidence), kept)
    assert len({essay_number(call) for call in server.calls if call.model != "writer"}) == 15 + samples


def test_drawn_samples_count_when_the_edit_is_judged_again_and_are_never_sealed(tmp_path, server):
    workbench, proposal = tried(tmp_path, server, 200, mends=1)
    sent = len(server.calls)
    assert "both tests at half the level" in workbench.report()
    workbench.rate(proposal.tried_on[-1], "clarity", 3)
    again = workbench.proposal(proposal.id).trial
    assert (again.gain, again.confidence, len(server.calls)) == (proposal.trial.gain, proposal.trial.confidence, sent)

    assert set(proposal.tried_on) <= {sample.id for sample in limited(tmp_path, server, 200, 200).split("check")}

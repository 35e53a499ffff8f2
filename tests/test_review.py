"""What people's ratings do to an edit that waits for review: random ones, and blind ones of the samples it changed."""

from itertools import accumulate, product
from math import comb

import pytest

from calibrator import Project
from calibrator.core.errors import CalibratorError
from calibrator.loop import blind
from calibrator.workbench import Workbench
from tests import scenarios
from tests.loopback import Failure
from tests.scenarios import CLEAR, calibrator, calibrator_json, essay_number, make_project, truth, verdict
from tests.test_alignment import level, offset, with_people

PLAIN = {"align": False}


def shifting(call):
    """The edit moves both judges a level on two essays in five, and does nothing for their agreement."""
    if call.model == "writer":
        return scenarios.rewordings(CLEAR)
    number = essay_number(call)
    shift = {2: 1, 4: -1}.get(truth(number), 0) * (CLEAR not in call.system) * (1 if number % 2 else -1)
    confused = call.model == "judge-b" and truth(number) in (1, 5) and number // 5 % 2
    return verdict(3 if confused else truth(number) + shift)


def paused(folder, server, answer, **settings):
    server.answer = answer
    workbench = Workbench(
        make_project(
            folder, server.url, **{"edits": PLAIN | {"candidates": 1}, "stop": {"min_correlation": 0.95}, **settings}
        )
    )
    workbench.run()
    [proposal] = workbench.waiting()
    return workbench, proposal


def rate_blind(workbench, proposal, side):
    """Sides with the `before` or the `after` version on four samples, and returns the verdict after each."""
    scores = {case.sample_id: round(getattr(case, side)) for case in proposal.trial.blind.cases}
    samples = workbench.changed_samples(proposal.id)[:4]
    return [workbench.rate_changed(proposal.id, s.id, scores[s.id]).trial.verdict for s in samples]


def test_someone_who_stops_at_the_best_moment_lifts_an_idle_edit_in_under_15_percent_of_cases():
    tallies = [(wins, n - wins) for n in range(blind.MOST_CASES + 1) for wins in range(n + 1)]
    clear = {tally for tally in tallies if blind.is_clear(*tally)}
    by_hand = {(w, f) for w, f in tallies if sum(comb(w + f, k) for k in range(f + 1)) * 16 <= 2 ** (w + f)}
    assert clear == by_hand
    assert {f: min(w for w, own in clear if own == f) for _, f in clear} == {0: 4, 1: 6, 2: 8}

    # For an idle edit every sequence of nearer and further is as likely. Ties only shorten it.
    sequences = list(product((0, 1), repeat=blind.MOST_CASES))
    lifted = sum(any((wins, n - wins) in clear for n, wins in enumerate(accumulate(s), 1)) for s in sequences)
    assert round(lifted / len(sequences), 2) == 0.11


def test_blind_ratings_make_an_edit_promising_and_stay_out_of_every_other_figure(tmp_path, server):
    workbench, proposal = paused(tmp_path, server, shifting)
    sent, project = len(server.calls), Project(tmp_path)
    texts = project.changed_samples(proposal)
    assert len(texts) == 12 and all(truth(int(id_)) in (2, 4) for id_ in texts)
    assert set(texts) <= {sample.id for sample in workbench.split("check")}

    verdicts = [project.rate_changed(proposal, id_, truth(int(id_))).trial.verdict for id_ in list(texts)[:4]]
    assert verdicts == ["inconclusive"] * 3 + ["promising"]
    first = next(iter(texts))
    assert project.rate_changed(proposal, first, None).trial.sentence == proposal.trial.sentence
    for id_ in project.changed_samples(proposal):
        trial = project.rate_changed(proposal, id_, truth(int(id_))).trial
    assert (trial.verdict, trial.with_people, trial.hides_moves, len(server.calls)) == ("promising", None, False, sent)

    run = workbench.run("auto")
    assert not workbench.people_ratings() and run.sealed.after.dimensions["clarity"].people is None
    assert not workbench.version(2).overruled and "By a sign test" in workbench.report()
    for shown in (calibrator("history", tmp_path).stdout, workbench.report()):
        assert "nearer to the person on 12 and takes them further on 0." in " ".join(shown.split())


def test_blind_ratings_against_an_edit_block_it_though_the_judges_agree_better(tmp_path, server):
    workbench, proposal = paused(
        tmp_path,
        server,
        lambda call: scenarios.rewordings(CLEAR) if call.model == "writer" else scenarios.ambiguous(call),
    )
    assert rate_blind(workbench, proposal, "before") == ["better"] * 3 + ["blocked"]
    with pytest.raises(CalibratorError, match="changed its verdict from better to blocked"):
        Project(tmp_path).review(proposal, True)
    workbench.approve(proposal.id)
    assert workbench.version(2).overruled


@pytest.mark.parametrize("harm", ["flat", "patchy"])
def test_blind_ratings_never_lift_an_edit_past_a_guard(tmp_path, server, harm):
    def answer(call):
        if call.model != "writer" and harm == "flat" and CLEAR in call.system:
            return verdict(3)
        if call.model == "judge-a" and harm == "patchy" and essay_number(call) % 4 == 3:
            return "No idea."
        return shifting(call)

    workbench, proposal = paused(tmp_path, server, answer)
    assert set(rate_blind(workbench, proposal, "after")) == {"blocked" if harm == "flat" else "inconclusive"}
    assert workbench.proposal(proposal.id).trial.blind.tally == (4, 0)


def test_the_terminal_hides_scores_until_asked_and_then_takes_no_more_ratings(tmp_path, server):
    workbench, proposal = paused(tmp_path, server, shifting)
    ids = [sample.id for sample in workbench.changed_samples(proposal.id)]
    assert "moved most (a, b)" not in calibrator("review", tmp_path).stdout
    for sample, score, message in ((ids[0], 9, "9 is not a score"), ("nothing", 3, "not a changed sample")):
        with pytest.raises(CalibratorError, match=message):
            workbench.rate_changed(proposal.id, sample, score)

    keys = ["b", "s", "9", *(str(truth(int(id_))) for id_ in ids[1:5]), "d", "s", "l"]
    output = " ".join(calibrator("run", tmp_path, "--approve", "ask", input="\n".join(keys)).stdout.split())

    assert output.index("Verdict: promising") < output.index("Samples that moved most (a, b)")
    assert workbench.changed_samples(proposal.id) == []
    with pytest.raises(CalibratorError, match="scores have been shown"):
        workbench.rate_changed(proposal.id, ids[0], 3)


def test_a_revision_is_rated_afresh_on_samples_that_the_person_has_not_seen(tmp_path, server):
    workbench, proposal = paused(tmp_path, server, shifting, count=160)
    rate_blind(workbench, proposal, "after")
    seen = workbench.reveal_changed(proposal.id).trial
    workbench.revise(proposal.id, proposal.after.edited(definition="Is it clear?"))
    [revision] = workbench.waiting()
    offered = {sample.id for sample in workbench.changed_samples(revision.id)}
    assert revision.trial.blind.tally == (0, 0)
    assert offered and offered.isdisjoint(item.sample_id for item in (*seen.moved, *seen.blind.rated))


@pytest.mark.parametrize("target", ["judges", "humans"])
def test_a_new_rating_keeps_the_edit_waiting_and_costs_nothing(tmp_path, server, target):
    with_people(tmp_path, truth, range(60) if target == "humans" else [0])
    samples = {"path": "samples.csv", "limit": 100}
    workbench, proposal = paused(
        tmp_path, server, shifting, count=130, samples=samples, target=target, human_ratings="people.csv"
    )
    if target == "judges":
        rate_blind(workbench, proposal, "after")
    before, sent = workbench.proposal(proposal.id).trial, len(server.calls)

    # Some are outside the subset, and some are work samples that the edit was never tried on.
    for number in range(60, 130):
        workbench.rate(f"{number:03}", "clarity", truth(number))

    status, result = calibrator_json("review", tmp_path)
    [after] = workbench.waiting()
    assert [p["id"] for p in result["waiting"]] == [proposal.id] == [after.id]
    assert (status, len(server.calls), after.trial.gain) == (0, sent, before.gain)
    if target == "judges":
        assert after.trial.blind.tally == (4, 0) and after.trial.with_people.gain > 0
    workbench.approve(proposal.id)
    assert (workbench.version().number, len(server.calls)) == (2, sent)


@pytest.mark.parametrize("how", ["auto", "by id"])
def test_nothing_is_approved_on_a_trial_that_new_ratings_overturn(tmp_path, server, how):
    def answer(call):
        if call.model == "writer":
            return scenarios.rewordings(CLEAR)
        return verdict(6 - truth(essay_number(call))) if CLEAR in call.system else scenarios.ambiguous(call)

    _, proposal = paused(tmp_path, server, answer, stop={"max_rounds": 1})
    assert proposal.trial.verdict == "better"
    settings = {"edits": PLAIN | {"candidates": 1}, "stop": {"max_rounds": 1}, "human_ratings": "people.csv"}
    make_project(tmp_path, server.url, **settings)
    with_people(tmp_path, lambda number: 99, range(100))
    assert "cannot be judged on the new ratings yet" in " ".join(calibrator("review", tmp_path).stderr.split())
    with_people(tmp_path, truth, range(100))

    if how == "auto":
        calibrator("run", tmp_path, "--approve", "auto")
    else:
        assert "from better to blocked" in calibrator("review", tmp_path, "--approve", proposal.id).stderr

    workbench = Workbench(tmp_path)
    [judged] = [p for p in workbench.proposals() if p.trial]
    assert (workbench.version().number, judged.id, judged.trial.verdict) == (1, proposal.id, "blocked")


def test_ratings_that_never_came_still_count_against_an_edit_that_is_judged_again(tmp_path, server):
    def answer(call):
        lost = call.model != "writer" and CLEAR in call.system and essay_number(call) % 7 == 3
        return Failure(500) if lost else shifting(call)

    workbench, proposal = paused(tmp_path, server, answer)
    workbench.rate("000", "clarity", 1)
    for trial in (proposal.trial, workbench.proposal(proposal.id).trial):
        assert (trial.verdict, trial.sentence[:15]) == ("blocked", "Ratings fail on")


def test_a_waiting_alignment_turns_to_peoples_scale_once_they_have_rated_enough(tmp_path, server):
    workbench, proposal = paused(tmp_path, server, offset, edits={})
    for number in range(30):
        workbench.rate(f"{number:03}", "clarity", level(number) + 1)
    again = workbench.proposal(proposal.id)
    assert [p.trial.alignment.aim for p in (proposal, again)] == ["panel", "people"]
    assert "people's ratings" in again.why


def test_any_other_change_still_sets_the_waiting_edits_aside(tmp_path, server):
    workbench, _ = paused(tmp_path, server, shifting)
    workbench.rate("000", "clarity", 1)
    workbench.change_settings(seed=7)
    assert Workbench(tmp_path).waiting() == []

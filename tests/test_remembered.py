"""Ratings that were read once are not read again, and are never stale."""

from calibrator.judging import remembered
from calibrator.store.replies import Replies
from calibrator.workbench import Workbench
from tests.scenarios import NOWHERE, agreeing, answered_by, make_project


def test_ratings_are_read_once_and_again_when_another_process_adds_a_reply(tmp_path, monkeypatch):
    make_project(tmp_path, NOWHERE, 10, ("clarity", "depth"))
    answered_by(agreeing, tmp_path).score(tmp_path / "a.csv", judge="a")
    reader = Workbench(tmp_path)
    assert not any(own.was_asked for own in reader.stored_scores(1).outcomes["depth"]["b"])

    answered_by(agreeing, tmp_path).score(tmp_path / "both.csv")
    first = reader.stored_scores(1)
    assert [own.score for own in first.outcomes["depth"]["b"]] == [1, 2, 3, 4, 5] * 2

    looked_up, find = [], Replies.find
    monkeypatch.setattr(Replies, "find", lambda self, requests: looked_up.extend(requests) or find(self, requests))
    assert reader.stored_scores(1).outcomes == first.outcomes and not looked_up

    monkeypatch.setattr(remembered, "MOST_CHARACTERS", 100)
    forgetful = Workbench(tmp_path)
    assert forgetful.stored_scores(1).outcomes == forgetful.stored_scores(1).outcomes == first.outcomes
    assert len(looked_up) == 2 * 40

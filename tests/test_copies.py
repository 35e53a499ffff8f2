import csv
import random
from pathlib import Path

import pytest

from calibrator.files.yaml import dump_yaml
from calibrator.loop.readiness import warnings
from calibrator.stats import copies
from calibrator.stats.copies import near_copies
from calibrator.workbench import Workbench
from tests import scenarios
from tests.scenarios import calibrator_json, make_project

LETTERS = "abcdefghijklmnopqrstuvwxyz"


def prose(seed, length, chinese=False):
    draw = random.Random(seed)
    if chinese:
        return "".join(chr(0x4E00 + draw.randrange(2000)) for _ in range(length))
    return " ".join("".join(draw.choices(LETTERS, k=5)) for _ in range(length))


def found(texts):
    return near_copies([(text,) for text in texts])


def write_tickets(folder, times=15):
    rows = [(f"{n:03}", f"Essay {n % 20}, ticket #{7000 + n}: {prose(n % 20, 12)}") for n in range(20 * times)]
    with (folder / "samples.csv").open("w", newline="") as file:
        csv.writer(file).writerows([("id", "text"), *rows])


@pytest.mark.parametrize(("chinese", "length"), [(False, 3), (False, 400), (True, 6), (True, 600)])
def test_texts_that_differ_in_a_ticket_number_are_copies(chinese, length):
    texts = [f"{'工单' if chinese else 'Ticket '}T-{n}: {prose(n % 20, length, chinese)}" for n in range(300)]
    assert found(texts) == [list(range(first, 300, 20)) for first in range(20)]


@pytest.mark.parametrize("chinese", [False, True])
@pytest.mark.parametrize("length", [12, 60, 500])
def test_texts_with_a_word_in_twelve_changed_are_copies_in_any_order(chinese, length):
    draw, texts = random.Random(0), []
    for n in range(50):
        original = prose(n, length, chinese)
        words = list(original) if chinese else original.split()
        for place in draw.sample(range(length), length // 12):
            words[place] = prose(draw.random(), 1, chinese)
        texts += [original, ("" if chinese else " ").join(words)]
    assert found(texts) == found(texts[::-1]) == [[n, n + 1] for n in range(0, 100, 2)]


@pytest.mark.parametrize(
    "text",
    [
        lambda n: f"Essay {n} is about {scenarios.topic(n)}.",
        lambda n: f"第{n}篇文章谈的是{('诗歌', '人工智能', '旅行')[n % 3]}。",
        lambda n: f"Reply {n} is on {scenarios.topic(n)} and reads as {LETTERS[n % 4]} work by {LETTERS[n % 5]}.",
        lambda n: f"{prose('system prompt', 300)} {prose(n, 6)}",
        lambda n: f"{prose(f'prompt {n % 5}', 300)} {prose(n, 6)}",
        lambda n: f"{n}",
    ],
)
def test_shared_wording_makes_no_copies(text):
    assert found([text(n) for n in range(300)]) == []


def test_copies_are_found_beneath_a_system_prompt():
    assert found([f"{prose('system', 300)} {n} {prose(n // 2, 8)}" for n in range(100)]) == [
        [n, n + 1] for n in range(0, 100, 2)
    ]


def test_answers_to_one_long_question_are_no_copies():
    assert near_copies([(prose(f"question {n % 40}", 80), prose(n, 4)) for n in range(200)]) == []


def test_a_chain_of_small_changes_does_not_swallow_the_samples():
    words = prose(0, 1020).split()
    sets = found([" ".join(words[n : n + 20]) for n in range(1000)])
    assert 2 < max(map(len, sets)) < 40


def test_the_bundled_samples_are_distinct():
    for name, column in [("reviews", "text"), ("writing-zh", "text"), ("occupations", "description")]:
        with (Path(__file__).parents[1] / "samples" / f"{name}.csv").open(encoding="utf-8-sig") as file:
            assert found([row[column] for row in csv.DictReader(file)]) == []


def test_comparisons_grow_with_the_texts_and_not_with_their_pairs(monkeypatch):
    compared, share = [], copies._share
    monkeypatch.setattr(copies, "_share", lambda *pair: compared.append(1) or share(*pair))
    texts = [f"{prose(n % 20, 12)} {prose(f'own {n}', 6)}" for n in range(2000)]
    assert found(texts) == []
    assert 0 < len(compared) < 24 * len(texts)


def test_near_copies_share_a_split_and_are_resampled_together(tmp_path, server):
    write_tickets(make_project(tmp_path, server.url))
    workbench = Workbench(tmp_path)
    workbench.catch_up()
    placements = workbench._project.splits.placements
    assert len(set(placements.values())) == 20
    assert all(place == placements[f"{int(id_) % 20:03}"] for id_, place in placements.items())
    assert any("check samples count as only 9" in note for note in warnings(workbench._project))


def test_a_split_that_is_fixed_stays_and_its_leaked_copies_are_left_out(tmp_path, server, monkeypatch):
    server.answer = scenarios.agreeing
    write_tickets(make_project(tmp_path, server.url), times=3)
    with monkeypatch.context() as unaware:
        unaware.setattr("calibrator.project.dealing._remembered_copies", lambda *_: [])
        before = Workbench(tmp_path)
        before.run("auto")
    study = Workbench(tmp_path)._project
    assert {i: p.split for i, p in study.splits.placements.items()} == {
        i: p.split for i, p in before._project.splits.placements.items()
    }
    work, check, sealed = ({int(s.id) % 20 for s in study.splits.of(name)} for name in ("work", "check", "sealed"))
    assert len(work) + len(check) + len(sealed) == len(work | check | sealed) == 20


def test_copies_are_searched_for_once(tmp_path, server, monkeypatch):
    write_tickets(make_project(tmp_path, server.url))
    first = Workbench(tmp_path)
    first.catch_up()
    placed = first._project.splits.placements
    monkeypatch.setattr("calibrator.project.dealing.near_copies", None)
    assert Workbench(tmp_path)._project.splits.placements == placed


def test_totals_and_analyze_resample_copies_together(tmp_path, server):
    server.answer = scenarios.ambiguous
    write_tickets(make_project(tmp_path, server.url))
    (tmp_path / "rubric.yaml").write_text(dump_yaml({**scenarios.rubric(), "total": {"pass": 3}}))
    samples, ratings = tmp_path / "samples.csv", tmp_path / "ratings.csv"
    [on_totals] = Workbench(tmp_path).score(ratings).on_totals.pairs

    def width(*options):
        report = calibrator_json("analyze", ratings, *options)[1]
        low, high = report["dimensions"]["clarity"]["pairs"][0]["intervals"]["ccc"]
        return high - low

    # 20 units in place of 300 widen an interval by about the root of 15.
    low, high = on_totals.intervals["ccc"]
    assert min(high - low, width("--samples", samples)) > 2.5 * width()

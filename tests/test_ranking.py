"""Bradley-Terry against a logistic regression, and `calibrator rank` on awkward files."""

import csv
import math
import random

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from calibrator.agreement.ranking import rank
from calibrator.core.errors import CalibratorError
from calibrator.files.comparisons import Comparison, read_comparisons
from calibrator.files.winners import OUTCOMES
from calibrator.stats.bootstrap import Z_95
from tests.scenarios import calibrator, calibrator_json

ITEMS = st.sampled_from("pqrstuv")
GAMES = st.lists(
    st.tuples(ITEMS, ITEMS, st.sampled_from(list(OUTCOMES)), st.just(""), st.floats(0.01, 1))
    .map(lambda fields: Comparison(*fields))
    .filter(lambda game: game.a != game.b),
    min_size=1,
    max_size=40,
)


def wins(*pairs):
    return [Comparison(winner, loser, "a") for winner, loser in pairs]


def strengths(games):
    return {item.id: item.strength for item in rank(games).items}


def written(tmp_path, text):
    (path := tmp_path / "games.csv").write_text(text, encoding="utf-8")
    return path


@pytest.mark.parametrize("weighted", [False, True])
def test_strengths_and_intervals_equal_those_of_a_logistic_regression(weighted):
    rng, ids = random.Random(1), list("pqrstuvw")
    games = []
    for _ in range(300):
        a, b = rng.sample(range(8), 2)
        winner = "tie" if rng.random() < 0.15 else "a" if rng.random() < 1 / (1 + math.exp((b - a) / 2)) else "b"
        games.append(Comparison(ids[a], ids[b], winner, confidence=rng.choice([20, 50, 100])))
    design = np.array([[(game.a == item) - (game.b == item) for item in ids] for game in games])
    to_all = np.vstack([np.eye(7), -np.ones(7)])
    weights = np.array([game.confidence / 100 if weighted else 1 for game in games])
    outcomes = [OUTCOMES[game.winner] for game in games]
    fit = sm.GLM(outcomes, design @ to_all, sm.families.Binomial(), var_weights=weights).fit(tol=1e-12)

    items = sorted(rank(games, weighted).items)
    assert [item.strength for item in items] == pytest.approx(to_all @ fit.params, abs=1e-5)
    errors = np.sqrt(np.diag(to_all @ fit.cov_params() @ to_all.T))
    assert [(item.high - item.low) / 2 / Z_95 for item in items] == pytest.approx(errors, abs=1e-5)


def test_a_tie_is_half_a_win_and_odds_of_ten_are_400_elo():
    best, worst = rank(wins(*["pq"] * 9) + [Comparison("p", "q", "tie")] * 2).items
    assert (best.elo, worst.elo, best.strength) == (1700, 1300, pytest.approx(math.log(10) / 2, abs=1e-6))


@given(GAMES, st.booleans(), st.randoms())
def test_neither_the_order_of_rows_nor_of_sides_matters(games, weighted, rng):
    assert rank(rng.sample(games, len(games)), weighted) == rank(games, weighted)
    other = {"a": "b", "b": "a", "tie": "tie"}
    mirrored = [game._replace(a=game.b, b=game.a, winner=other[game.winner]) for game in games]
    assert rank(mirrored, weighted) == rank(games, weighted)


@given(GAMES)
def test_every_group_is_centred_and_expected_wins_equal_real_ones_where_there_is_no_prior(games):
    games = [game._replace(rater=str(row)) for row, game in enumerate(games)]
    items, found = rank(games).items, strengths(games)
    for item in items:
        assert sum(other.strength for other in items if other.group == item.group) == pytest.approx(0, abs=1e-5)
        rivals = [game.b if game.a == item.id else game.a for game in games if item.id in game[:2]]
        surplus = item.wins + item.ties / 2 - sum(1 / (1 + math.exp(found[r] - item.strength)) for r in rivals)
        assert surplus == pytest.approx(item.strength / 9 if item.method == "weak prior" else 0, abs=1e-4)


def test_undefeated_and_winless_items_are_finite_in_order_and_open_on_one_side():
    ranking = rank(wins("pq", "qr", "rs"))
    assert [(item.id, item.low is None, item.high is None) for item in ranking.items] == [
        ("p", False, True),
        ("q", False, False),
        ("r", False, False),
        ("s", True, False),
    ]
    assert all(word in " ".join(ranking.notes) for word in ("no upper limit: p.", "no lower limit: s.", "weak prior"))


def test_disconnected_groups_are_ranked_apart_and_one_groups_prior_leaves_the_other_exact():
    ranking = rank(wins("xy", "pq", "pq", "qp", "qr", "rq"))
    assert [(i.id, i.group, i.rank) for i in ranking.items] == [
        ("p", 1, 1),
        ("q", 1, 2),
        ("r", 1, 2),
        ("x", 2, 1),
        ("y", 2, 2),
    ]
    assert ranking.items[0].strength - ranking.items[1].strength == pytest.approx(math.log(2), abs=1e-5)
    assert "2 disconnected groups" in ranking.notes[0]


def test_a_long_lopsided_chain_is_fitted_exactly():
    games = [g for n in range(300) for g in wins(*[(f"{n:03}", f"{n + 1:03}")] * 20, (f"{n + 1:03}", f"{n:03}"))]
    assert -np.diff([item.strength for item in rank(games).items]) == pytest.approx(math.log(20), abs=1e-5)


@pytest.mark.parametrize("label", ["", "one"])
def test_a_second_order_narrows_no_interval(label):
    once = [game._replace(same_pair=label) for game in wins("pq", "qr", "rp")]
    twice = once + [game._replace(a=game.b, b=game.a, winner="b") for game in once]
    assert [item[:6] for item in rank(twice).items] == [item[:6] for item in rank(once).items]


def test_rank_reads_ids_as_winners_counts_blanks_and_keeps_to_one_rater(tmp_path):
    rows = "007,甲,007,x\n007,甲,A,x\n甲,007,Tie,x\n甲,007,,x\n甲,甲,a,x\n007,甲,b,y\n"
    path = written(tmp_path, "model_a,model_b,winner,rater\n" + rows)
    _, result = calibrator_json("rank", path, "--rater", "x", "--out", tmp_path / "out.csv")
    assert result["ranking"][0]["strength"] == pytest.approx(math.log(2.5 / 0.5) / 2, abs=1e-6)
    assert result["skipped"] == {"no winner": 1, "one item on both sides": 1}
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert [row["id"] for row in csv.DictReader(file)] == ["007", "甲"]
    assert "Skipped 1 with no winner." in calibrator("rank", path).stdout


@pytest.mark.parametrize(("other_row", "winner"), [("b,c,c", "b"), ("c,d,a", "a")])
def test_other_rows_settle_whether_a_means_the_column_or_the_item(tmp_path, other_row, winner):
    assert read_comparisons(written(tmp_path, f"a,b,winner\nb,a,a\n{other_row}\n")).comparisons[0].winner == winner


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("a,b,winner\np,q,r", {}, "row 2: the winner 'r' is neither"),
        ("a,b,winner\nb,a,a", {}, "row 2: the winner could mean either"),
        ("a,b,winner\np,,a", {}, "row 2: an item's id is empty"),
        ("a,b,winner\np,q,", {}, "Nothing can be ranked"),
        ("x_a,x_b,y_a,y_b,winner\np,q,r,s,a", {}, "several columns could name the items"),
        ("a,b,winner,rater\np,q,a,x", {"rater": "z"}, "no rater 'z'"),
        ("a,b,winner\np,q,a", {"weighted": True}, "no column 'confidence'"),
        ("a,b,winner,confidence\np,q,a,1\np,q,a,high", {"weighted": True}, "row 3: the confidence 'high'"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(tmp_path, text, options, message):
    with pytest.raises(CalibratorError, match=message):
        rank(read_comparisons(written(tmp_path, text), **options).comparisons)


def test_rank_never_overwrites_its_input(tmp_path):
    path = written(tmp_path, "a,b,winner\np,q,a\n")
    assert calibrator("rank", path, "--out", path).exit_code == 1
    assert path.read_text() == "a,b,winner\np,q,a\n"


def test_the_terminal_names_the_options_that_settle_the_items_columns(tmp_path):
    (tmp_path / "c.csv").write_text("x_a,x_b,y_a,y_b,winner\np,q,r,s,a")
    assert "--a x_a --b x_b\n- 'y_a' and 'y_b' do: --a y_a --b y_b" in calibrator("rank", tmp_path / "c.csv").stderr

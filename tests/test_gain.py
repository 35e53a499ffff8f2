from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score, cohen_kappa_score

from calibrator.agreement.scores import DimensionScores
from calibrator.core.sample import Sample
from calibrator.core.scale import Scale
from calibrator.core.settings import Rules
from calibrator.loop.briefing import Brief
from calibrator.loop.verdicts import judge_edit, standing
from calibrator.present.wording import trial_figures
from calibrator.stats.gain import mean_ccc, paired_gain
from calibrator.stats.moments import separation


def rate(rng, noise, n=60, raters=2):
    return (np.linspace(1, 5, n)[:, None] + rng.normal(0, noise, (n, raters))).round().clip(1, 5)


def kappa(scores, a, b):
    return cohen_kappa_score(scores[:, a], scores[:, b], labels=[1, 2, 3, 4, 5], weights="quadratic")


@given(st.integers(0, 1000))
def test_gain_is_the_change_in_mean_weighted_kappa(seed):
    rng = np.random.default_rng(seed)
    before, after = rate(rng, 1, 20, 3), rate(rng, 0.5, 20, 3)
    pairs = [(0, 1), (0, 2)]
    start, end = (np.mean([kappa(scores, *pair) for pair in pairs]) for scores in (before, after))
    result = paired_gain(before, after, pairs=pairs)
    assert (result.before, result.after, result.gain) == pytest.approx((start, end, end - start))
    assert mean_ccc(before, pairs) == pytest.approx(start)
    assert mean_ccc(before) == pytest.approx((2 * start + kappa(before, 1, 2)) / 3)


@given(st.integers(0, 1000))
def test_on_verdicts_the_gain_in_separation_is_the_change_in_youdens_j(seed):
    rng = np.random.default_rng(seed)
    people = np.arange(30) % 3 > 0
    before, after = (np.column_stack([people ^ (rng.random(30) < slips), people]) * 1.0 for slips in (0.4, 0.1))
    start, end = (balanced_accuracy_score(people, side[:, 0], adjusted=True) for side in (before, after))
    result = paired_gain(before, after, statistic=separation)
    assert (result.before, result.after) == pytest.approx((start, end))


def test_a_real_improvement_is_above_zero_and_its_reverse_below():
    rng = np.random.default_rng(0)
    noisy, sharp = rate(rng, 1.5), rate(rng, 0.3)
    assert paired_gain(noisy, sharp, tail=0.005).low > 0 > paired_gain(sharp, noisy, tail=0.005).high


def test_failing_on_the_hard_samples_gains_nothing():
    before = rate(np.random.default_rng(0), 1)
    hard = np.ptp(before, axis=1) > 1
    after = before.copy()
    after[hard, 0] = np.nan
    result = paired_gain(before, after)
    assert (result.n, result.gain, result.low, result.high) == ((~hard).sum(), 0, 0, 0)


def test_collapsed_judges_show_no_agreement():
    varied, collapsed = rate(np.random.default_rng(0), 0.6), np.full((60, 2), 3.0)
    assert mean_ccc(collapsed) == 0
    assert paired_gain(collapsed, varied).low > 0 > paired_gain(varied, collapsed).high


def test_too_little_data_gives_no_interval_and_then_no_gain():
    rng = np.random.default_rng(0)
    before, after = rate(rng, 1.5), rate(rng, 0.3)
    few_groups = paired_gain(before, after, groups=np.arange(60) % 9)
    assert few_groups.gain > 0
    assert (few_groups.low, few_groups.high) == (None, None)
    assert paired_gain(before[:9], after[:9]).low is None
    assert paired_gain(before[:2], after[:2]).gain is None
    assert paired_gain(before[:, :1], after[:, :1]).gain is None
    assert mean_ccc(before[:2]) is None
    assert mean_ccc(before[:, :1]) is None


@pytest.mark.parametrize(("mended", "convincing"), [(5, False), (8, True)])
def test_a_few_mended_samples_count_for_no_more_than_as_many_coin_tosses(mended, convincing):
    after = np.tile(np.arange(1.0, 6), (2, 12)).T
    before = after.copy()
    before[: 5 * mended : 5, 0] = 3
    # Five heads in a row come 1 time in 32, and eight 1 time in 256.
    assert (paired_gain(before, after, tail=0.0125).low > 0) == convincing


def test_a_useless_edit_rarely_looks_better():
    rng = np.random.default_rng(0)
    wins = [paired_gain(rate(rng, 0.6), rate(rng, 0.6), tail=0.05).low > 0 for _ in range(300)]
    assert 0.015 < np.mean(wins) < 0.08


def observed(scores, people=None):
    samples = [Sample(str(row), "", {}) for row in range(len(scores))]
    return DimensionScores(scores, "ab", samples, np.arange(len(scores)), Scale.between(1, 5, True), people=people)


def mended_in(count):
    after = np.tile(np.arange(1.0, 6), (2, 12)).T
    before = after.copy()
    before[: 5 * count : 5, 0] = 3
    return observed(before), observed(after)


def test_a_gain_that_convinces_alone_does_not_as_the_best_of_several():
    # Six heads in a row come 1 time in 64: under 2.5%, but not under 0.5%.
    alone, best_of_ten = (judge_edit(*mended_in(6), candidates, rules=Rules()) for candidates in (1, 10))
    assert (alone.verdict, alone.confidence) == ("better", pytest.approx(0.95))
    assert (best_of_ten.verdict, best_of_ten.confidence) == ("promising", pytest.approx(0.99))


def test_a_gain_whose_interval_reaches_zero_is_promising_at_most():
    trial = judge_edit(*mended_in(2), candidates=1, rules=Rules())
    assert trial.gain.gain > 0
    assert (trial.gain.low, trial.verdict) == (0, "promising")
    assert judge_edit(*mended_in(1), candidates=1, rules=Rules()).verdict == "inconclusive"


def test_an_edit_that_loses_ratings_is_blocked_and_one_that_regains_them_is_not():
    _, whole = mended_in(0)
    patchy = observed(whole.scores.copy())
    patchy.scores[:5, 0] = np.nan
    assert (
        judge_edit(whole, patchy, candidates=1, rules=Rules()).sentence == "Ratings fail on 5 more of the 60 samples."
    )
    assert judge_edit(patchy, whole, candidates=1, rules=Rules()).verdict == "inconclusive"


@pytest.mark.parametrize(
    ("kept", "passes_heat", "blocked"), [(0.85, True, False), (0.75, True, True), (0.65, False, True)]
)
def test_flattening_is_held_to_a_stricter_limit_in_a_trial_than_in_a_heat(kept, passes_heat, blocked):
    _, before = mended_in(0)
    after = observed(3 + (before.scores - 3) * kept)
    assert standing(before, after)[0] == passes_heat
    assert (judge_edit(before, after, candidates=1, rules=Rules()).verdict == "blocked") == blocked


def test_coming_down_to_peoples_spread_is_not_flattening():
    _, before = mended_in(0)
    narrower = 3 + (before.scores - 3) * 0.6
    people = np.where(np.arange(60)[:, None] < 12, narrower[:, :1], np.nan)
    trial = judge_edit(observed(before.scores, people), observed(narrower, people), candidates=1, rules=Rules())
    assert trial.verdict != "blocked"


@pytest.mark.parametrize("ratings", [[3] * 12, [3] * 11 + [3.5]], ids=["all alike", "nearly"])
def test_ratings_that_happen_to_be_alike_excuse_no_collapse(ratings):
    _, before = mended_in(0)
    people = np.array([*ratings, *[np.nan] * 48])[:, None]
    after = observed(3 + (before.scores - 3) * 0.2, people)
    assert "flattens" in judge_edit(observed(before.scores, people), after, candidates=1, rules=Rules()).sentence


def test_in_a_heat_an_aligned_candidate_stands_by_its_order_alone():
    _, before = mended_in(0)
    own = before.scores * [1, 2] + [0, 1]
    assert standing(before, replace(observed(own), own=own))[1] == pytest.approx(np.corrcoef(own.T)[0, 1])


def test_in_a_heat_of_two_edits_that_order_alike_the_one_on_peoples_scale_leads():
    _, plain = mended_in(0)
    before = observed(plain.scores, np.where(np.arange(60)[:, None] < 10, plain.scores[:, :1], np.nan))
    on_scale, generous = (standing(before, replace(before, own=plain.scores + offset))[1] for offset in (0, 2))
    # Scores two too high, with a variance of 2, have a CCC of a half. Ten ratings are two thirds of the weight.
    assert (on_scale, generous) == pytest.approx((1, 1 / 3 + 2 / 3 * (1 + 0.5) / 2))


@pytest.mark.parametrize(("caught", "verdict"), [(4, "promising"), (0, "inconclusive")])
def test_catching_more_failures_is_promising_though_a_few_false_alarms_come_with_it(caught, verdict):
    people = (np.arange(60) >= 12).astype(float)
    before = np.column_stack([np.where(np.arange(60) < 6, 1, people), people])
    after = before.copy()
    after[:caught, 0] = after[-3:, 0] = 0
    sides = (
        replace(observed(s, people[:, None]), scale=Scale.pass_fail(), aimed_at_people=True) for s in (before, after)
    )
    assert paired_gain(before, after).chance < 0.88
    assert judge_edit(*sides, candidates=1, rules=Rules()).verdict == verdict


def test_agreeing_on_scores_that_people_do_not_give_is_blocked():
    before, after = mended_in(8)
    people = after.scores[:, :1]
    trial = judge_edit(observed(before.scores, people), observed(6 - after.scores, people), candidates=1, rules=Rules())
    assert trial.gain.low > 0
    assert (trial.verdict, "away from people" in trial.sentence) == ("blocked", True)


@pytest.mark.parametrize(("kept", "restored", "blocked"), [(0.6, True, False), (0.6, False, True), (0.3, True, True)])
def test_an_alignment_excuses_some_lost_spread_if_it_restores_it(kept, restored, blocked):
    scores = mended_in(0)[1].scores
    people, flatter = np.where(np.arange(60)[:, None] % 4, np.nan, scores[:, :1]), 3 + (scores - 3) * kept
    old = replace(observed(scores, people), own=scores)
    new = replace(observed(scores if restored else flatter, people), own=flatter)
    assert (judge_edit(old, new, candidates=1, rules=Rules()).verdict == "blocked") == blocked


@pytest.mark.parametrize(("missed", "verdict"), [(0, "better"), (3, "inconclusive")])
def test_more_agreement_is_not_better_if_it_probably_loses_with_people(missed, verdict):
    rng = np.random.default_rng(0)
    before, after, people = rate(rng, 1.5), rate(rng, 0.1), np.full((60, 1), np.nan)
    rated = np.arange(0, 60, 5)
    before[rated] = people[rated] = after[rated, :1]
    after[rated[:missed]] += 1
    trial = judge_edit(observed(before, people), observed(after, people), candidates=1, rules=Rules())
    assert (trial.gain.low > 0, trial.verdict) == (True, verdict)


@pytest.mark.parametrize(
    ("offset", "upset", "verdict"), [(0, 0, "promising"), (1, 0, "inconclusive"), (0, 1, "inconclusive")]
)
def test_wording_that_does_an_alignments_work_is_promising_unless_it_upsets_the_order(offset, upset, verdict):
    aligned = rate(np.random.default_rng(0), 0.5)
    people = np.where(np.arange(60)[:, None] % 5, np.nan, aligned.mean(axis=1, keepdims=True))
    edited = aligned + upset * 0.3 * (np.arange(60)[:, None] == 0)
    before, after = replace(observed(aligned, people), own=aligned + 1), observed(edited, people)
    assert judge_edit(before, replace(after, own=edited + offset), candidates=1, rules=Rules()).verdict == verdict


def test_a_trial_without_an_interval_names_the_true_cause():
    def sentence(before, after):
        return judge_edit(before, after, candidates=1, rules=Rules()).sentence

    sides = mended_in(6)
    for units in (np.arange(60) % 6, np.maximum(np.arange(60) - 48, 0)):
        assert "Too few of the 60 samples are independent" in sentence(*(replace(s, units=units) for s in sides))
    assert "the trial has 8" in sentence(*(observed(side.scores[:8]) for side in sides))
    for side in sides:
        side.scores[8:, 0] = np.nan
    assert "Only 8 of 60 samples were scored both times" in sentence(*(observed(side.scores) for side in sides))


def test_a_promise_in_the_judges_own_scores_gives_their_figures_and_the_rest_are_called_aligned():
    aligned = rate(np.random.default_rng(0), 0.5)
    people = np.where(np.arange(60)[:, None] % 5, np.nan, aligned.mean(axis=1, keepdims=True))
    before, after = (replace(observed(aligned, people), own=aligned + offset) for offset in (1, 0))
    trial = judge_edit(before, after, candidates=1, rules=Rules())
    was, now = (mean_ccc(np.hstack([side.own, people]), [(0, 2), (1, 2)]) for side in (before, after))
    assert f"({was:.2f} → {now:.2f} on 12 rated samples)" in trial.sentence
    assert "With people, aligned:" in trial_figures(trial)


def test_a_flattening_is_told_in_full_though_people_excuse_a_part_of_it():
    _, before = mended_in(0)
    people = np.where(np.arange(60)[:, None] < 12, 3 + (before.scores[:, :1] - 3) * 0.6, np.nan)
    trial = judge_edit(observed(before.scores, people), observed(3 + (before.scores - 3) * 0.3, people), 1, Rules())
    assert "shrinks by 70%" in trial.sentence


def test_the_proposer_is_told_of_aligned_judges_own_scale_where_a_dimension_may_not_apply():
    _, plain = mended_in(0)
    work = replace(plain, people=plain.scores[:, :1], own=plain.scores / 2 + 2, inapplicable=np.zeros((60, 2), bool))
    brief = Brief(None, None, SimpleNamespace(people=None), work, None, [])
    assert "a gave 2.5 to 4.5, with mean 3.50." in brief._use_of_the_scale()

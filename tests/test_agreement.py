import krippendorff
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from calibrator.stats.agreement import measure_agreement
from calibrator.stats.bootstrap import effective_count, interval

NAN = np.nan
tables = st.lists(st.tuples(*[st.sampled_from([1.0, 2, 3, 4, 5, NAN])] * 3), min_size=6, max_size=40)


def simulate(rng, n, noise=0.6):
    return (rng.normal(3, 1.1, (n, 1)) + rng.normal(0, noise, (n, 2))).round().clip(1, 5)


def pair_of(a, b):
    return measure_agreement(np.array([a, b], dtype=float).T, ["a", "b"]).pairs[0]


@given(tables)
def test_pair_statistics_match_scipy_and_sklearn(rows):
    scores = np.array(rows)
    a, b = scores[~np.isnan(scores[:, [0, 2]]).any(axis=1)][:, [0, 2]].T
    assume(len(a) >= 3 and np.ptp(a) and np.ptp(b))
    pair = measure_agreement(scores, ["x", "y", "z"]).pairs[1]
    kappa = cohen_kappa_score(a, b, labels=[1, 2, 3, 4, 5], weights="quadratic")
    assert (pair.a, pair.b, pair.n, pair.undefined) == ("x", "z", len(a), None)
    assert [pair.pearson, pair.spearman, pair.ccc, pair.mad, pair.bias] == pytest.approx(
        [stats.pearsonr(a, b)[0], stats.spearmanr(a, b)[0], kappa, np.abs(a - b).mean(), (a - b).mean()], abs=1e-9
    )


@given(tables, st.sampled_from([0, 1e6]))
def test_alpha_matches_the_krippendorff_package_wherever_the_scale_starts(rows, start):
    scores = np.array(rows)
    pairable = scores[(~np.isnan(scores)).sum(axis=1) >= 2]
    assume(len(pairable) >= 2 and np.nanstd(pairable) > 0)
    expected = krippendorff.alpha(scores.T, level_of_measurement="interval")
    assert measure_agreement(scores + start, "xyz").alpha == pytest.approx(expected, abs=1e-8)


def test_a_rater_constant_but_for_float_error_has_no_correlation():
    pair = pair_of([1, 2, 3, 4], [0.3, 0.1 + 0.2, 0.3, 0.1 + 0.2])
    assert (pair.pearson, pair.spearman, pair.ccc) == (None, None, 0)
    assert pair.undefined == "b gave every sample the same score"


def test_float_error_does_not_break_a_tie():
    assert pair_of([0.3, 0.1 + 0.2, 1, 2], [1, 1, 2, 3]).spearman == 1


def test_identical_constant_raters_show_no_agreement():
    result = measure_agreement(np.full((30, 2), 3.0), "ab")
    assert (result.alpha, result.pairs[0].ccc, result.pairs[0].mad) == (None, None, 0)


def test_too_few_shared_samples_are_undefined_with_the_cause():
    result = measure_agreement(np.array([[1, 2, NAN], [3, 5, NAN], [NAN, NAN, 4], [NAN] * 3]), "abc")
    two, none, _ = result.pairs
    assert (two.pearson, two.bias, none.mad) == (None, -1.5, None)
    assert "fewer than 3" in two.undefined
    assert "no sample" in none.undefined
    assert (result.n, result.coverage) == (4, {"a": 0.5, "b": 0.5, "c": 0.25})


@pytest.mark.parametrize("shape", [(0, 2), (5, 1), (0, 0)])
def test_nothing_to_compare_has_no_alpha(shape):
    assert measure_agreement(np.ones(shape), "ab"[: shape[1]]).alpha is None


def test_intervals_are_left_out_when_the_data_cannot_give_one():
    scores = simulate(np.random.default_rng(0), 60)
    assert pair_of(*scores[:9].T).intervals == {}
    assert pair_of(scores[:, 0], scores[:, 0]).intervals == {}
    assert "pearson" not in pair_of(scores[:, 0], [4] + [3] * 59).intervals
    assert measure_agreement(scores, "ab", groups=np.arange(60) % 5).alpha_interval is None
    assert measure_agreement(scores, "ab", intervals=False).alpha_interval is None


def test_the_seed_decides_the_intervals():
    scores = simulate(np.random.default_rng(0), 60)
    first, other, again = (measure_agreement(scores, "ab", seed=seed) for seed in (1, 2, 1))
    assert first == again != other


@pytest.mark.parametrize("n", [200, 1500])
def test_the_spearman_interval_matches_ranking_every_resample_anew(n):
    rng = np.random.default_rng(0)
    a, b = simulate(rng, n, noise=0.3).T
    resampled = [stats.spearmanr(a[rows], b[rows])[0] for rows in rng.integers(n, size=(1000, n))]
    low, high = np.quantile(resampled, [0.025, 0.975])
    assert pair_of(a, b).intervals["spearman"] == pytest.approx((low, high), abs=(high - low) / 8)


def test_copies_within_a_group_do_not_narrow_the_interval():
    scores = simulate(np.random.default_rng(0), 40)
    copied = measure_agreement(scores.repeat(5, axis=0), "ab", groups=np.arange(40).repeat(5))
    assert copied.pairs[0].intervals["ccc"] == pytest.approx(pair_of(*scores.T).intervals["ccc"])


@pytest.mark.parametrize("name", ["pearson", "spearman", "ccc", "mad", "bias"])
def test_intervals_cover_the_truth_on_sixty_samples(name):
    rng = np.random.default_rng(0)
    truth = getattr(pair_of(*simulate(rng, 100_000).T), name)
    bounds = [pair_of(*simulate(rng, 60).T).intervals[name] for _ in range(300)]
    assert 0.91 < np.mean([low <= truth <= high for low, high in bounds]) < 0.99


def test_intervals_cover_the_truth_when_both_raters_are_nearly_constant():
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        scores = 3.0 + rng.choice([0, 1], p=[0.93, 0.07], size=(90, 2))
        if bounds := measure_agreement(scores, "ab").pairs[0].intervals.get("pearson"):
            covered.append(bounds[0] <= 0 <= bounds[1])
    assert len(covered) > 100
    assert np.mean(covered) >= 0.92


def test_with_few_units_a_means_interval_is_as_wide_as_students():
    values = np.random.default_rng(0).normal(size=10)
    resampled = stats.norm.ppf(np.linspace(0, 1, 20001)[1:-1], values.mean(), values.std() / np.sqrt(10))
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    assert interval(resampled, 10, 0.025) == pytest.approx(tuple(expected), abs=0.005)


def test_unequal_groups_count_for_fewer_than_their_number():
    assert effective_count(np.full(10, 6.0)) == pytest.approx(10)
    assert effective_count(np.array([9.0] + [1.0] * 9)) == pytest.approx(18**2 / 90)

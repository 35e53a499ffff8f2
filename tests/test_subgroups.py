import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact
from statsmodels.stats.multitest import multipletests

from calibrator.stats.divergence import gaps, is_divergent
from calibrator.stats.subgroups import bin_attribute, find_subgroups


def simulate(rng, n=140):
    truth = rng.integers(1, 6, n)
    scores = (truth[:, None] + rng.normal(0, 0.4, (n, 2))).round().clip(1, 5)
    attributes = {
        "kind": rng.choice(["toys", "food", "tools", "books"], n),
        "source": rng.choice(["web", "print"], n),
        "length": rng.integers(50, 900, n).astype(str),
        "grade": (truth + rng.normal(0, 0.7, n)).round().clip(1, 5).astype(str),
    }
    return truth, scores, attributes


def plant(scores, where):
    scores[where, 1] = np.maximum(scores[where, 1] - 2, 1)


def test_a_gap_needs_two_scores():
    scores = np.array([[1, np.nan, 4], [2, np.nan, np.nan], [np.nan] * 3])
    np.testing.assert_equal(gaps(scores), [3, np.nan, np.nan])
    assert is_divergent(scores, 1).tolist() == [True, False, False]


def test_rounding_does_not_make_a_sample_divergent():
    scores = np.array([[2.3333, 1.33], [2.2, 1.2], [3, 2], [3.02, 2]])
    assert is_divergent(scores, 1).tolist() == [False, False, False, True]


def test_a_quantity_is_cut_into_terciles():
    labels = bin_attribute([str(number) for number in range(1, 13)] + [" "])
    assert labels == ["1 to 4"] * 4 + ["5 to 8"] * 4 + ["9 to 12"] * 4 + [""]


@pytest.mark.parametrize(
    "values", [[f"{n:03}" for n in range(40)], ["1", "2.5", "30"] * 9, [str(n) for n in range(11, 54, 2)] * 6, []]
)
def test_codes_and_short_lists_of_numbers_stay_categories(values):
    assert bin_attribute(values) == values


@given(st.lists(st.integers(-20, 200), min_size=11, unique=True), st.integers(0, 60))
def test_every_number_lies_within_its_label_even_when_most_are_equal(numbers, copies):
    numbers = numbers + [max(numbers)] * copies
    labels = bin_attribute([f"{number}.5" for number in numbers])
    assert len(set(labels)) in (2, 3)
    for number, label in zip(numbers, labels, strict=True):
        ends = [float(end) for end in label.split(" to ")]
        assert ends[0] <= float(f"{number}.5") <= ends[-1]


def test_p_is_fishers_with_holms_correction_when_levels_say_nothing():
    # The fractions put every score in one level, but for the last two rows, which set the range.
    counts = {"a": (18, 20), "b": (15, 20), "c": (2, 40), "d": (3, 40)}
    kinds = [kind for kind, (_, size) in counts.items() for _ in range(size)]
    split = np.concatenate([np.arange(size) < count for count, size in counts.values()])
    middle = 50 + np.arange(120) / 100
    scores = np.vstack([np.column_stack([middle, middle + 2 * split]), [[0, np.nan]]])
    scores = np.vstack([scores, [[0, 0], [100, 100]]])
    found = find_subgroups(scores, {"kind": [*kinds, "a", "", ""]}, 1)

    tables = [[[count, size - count], [38 - count, 82 - size + count]] for count, size in counts.values()]
    expected = multipletests([fisher_exact(table, "greater")[1] for table in tables], method="holm")[1]
    assert [subgroup.value for subgroup in found] == ["a", "b"]
    assert [subgroup.p for subgroup in found] == pytest.approx(expected[:2], rel=1e-6)
    first = found[0]
    assert (first.members, first.divergent, first.size) == (list(range(20)), 18, 20)
    assert (first.rate, first.rate_elsewhere) == (0.9, 20 / 102)


def test_a_planted_subgroup_is_found_and_an_attribute_that_overlaps_it_is_not():
    rng = np.random.default_rng(0)
    exact = 0
    for _ in range(100):
        _, scores, attributes = simulate(rng)
        toys = attributes["kind"] == "toys"
        attributes["source"] = np.where(toys ^ (rng.random(140) < 0.15), "web", "print")
        plant(scores, toys)
        exact += [subgroup.value for subgroup in find_subgroups(scores, attributes, 1)] == ["toys"]
    assert exact >= 90


@pytest.mark.parametrize("shift", [(0, 2), (-1, 1)])
def test_an_attribute_that_only_goes_with_a_confusing_level_is_not_blamed(shift):
    rng = np.random.default_rng(0)
    blamed = 0
    for _ in range(100):
        truth, scores, attributes = simulate(rng)
        scores[(truth == 3) & (rng.random(140) < 0.7)] += shift
        blamed += bool(find_subgroups(scores.clip(1, 5), attributes, 1))
    assert blamed <= 5


def test_copies_within_a_group_are_not_more_evidence():
    scores = np.tile([[2.0, 2], [4, 4]], (15, 1))
    scores[[0, 1, 2, 10, 11, 12, 13], 1] = [4, 2, 4, 4, 2, 4, 2]
    scores = scores.repeat(10, axis=0)
    attributes = {"kind": ["toys"] * 60 + ["food"] * 240}
    assert find_subgroups(scores, attributes, 1)
    assert not find_subgroups(scores, attributes, 1, groups=np.arange(30).repeat(10))


def test_empty_values_and_tiny_subgroups_are_not_tested():
    _, scores, _ = simulate(np.random.default_rng(0))
    plant(scores, slice(44))
    assert find_subgroups(scores, {"kind": ["toys"] * 44 + ["food"] * 96}, 1)
    assert not find_subgroups(scores, {"kind": [""] * 40 + ["toys"] * 4 + ["food"] * 96}, 1)


def test_overwhelming_evidence_keeps_a_positive_p():
    _, scores, attributes = simulate(np.random.default_rng(0), 20_000)
    plant(scores, attributes["kind"] == "toys")
    first = find_subgroups(scores, attributes, 1)[0]
    assert first.value == "toys"
    assert 0 < first.p < 1e-50

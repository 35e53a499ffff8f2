"""Findings and the stop rule, on scores whose fault is known."""

import re

import numpy as np
import pytest

from calibrator.agreement.measure import measure
from calibrator.agreement.scores import DimensionScores
from calibrator.core.sample import Sample
from calibrator.core.scale import Scale
from calibrator.core.settings import Rules

TRUTH = np.arange(100) % 5 + 1.0
COIN = np.arange(100) // 5 % 2


def observed(*columns, span=4):
    samples = [Sample(str(row), "", {}) for row in range(len(columns[0]))]
    return DimensionScores(
        np.column_stack(columns),
        "abc"[: len(columns)],
        samples,
        np.arange(len(samples)),
        Scale.between(1, 1 + span, True),
    )


def report(*columns, **rules):
    return measure({"d": observed(*columns)}, Rules(**rules)).dimensions["d"]


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (TRUTH, TRUTH, []),
        (TRUTH, np.where(np.isin(TRUTH, (2, 3, 4)), 1 + 4 * COIN, TRUTH), ["ambiguous"]),
        (np.minimum(TRUTH, 4), np.minimum(TRUTH, 4) + 1, ["offset"]),
        (TRUTH, 3 + (TRUTH - 3) * 0.4, ["spread"]),
        (TRUTH, np.full(100, 3.0), ["collapsed", "ambiguous"]),
        (3.0 + COIN, 3.0 + np.where(TRUTH > 2, COIN, 1 - COIN), ["narrow"]),
        (TRUTH, np.where(COIN, TRUTH, np.nan), ["too_few"]),
        (TRUTH[:5], TRUTH[:5], ["too_few"]),
    ],
)
def test_each_fault_gets_its_finding_and_fails(a, b, expected):
    found = report(a, b)
    assert found.diagnoses == expected
    assert found.passed == (not expected)


def test_the_offset_sentence_names_the_higher_judge():
    [finding] = report(np.minimum(TRUTH, 4), np.minimum(TRUTH, 4) + 1).findings
    assert "b scores 1.00 higher" in finding.sentence


def test_the_worst_pair_decides():
    found = report(TRUTH, TRUTH, 6 - TRUTH)
    assert (found.passed, found.correlation, found.mad) == (False, pytest.approx(-1), pytest.approx(2.4))


def test_an_undefined_correlation_never_passes():
    found = report(TRUTH, TRUTH, np.full(100, np.nan), stop={"min_correlation": -1})
    assert (found.passed, found.correlation) == (False, None)


def test_a_gap_exactly_at_the_threshold_passes():
    assert report(TRUTH, TRUTH + COIN).passed


def test_the_default_gap_threshold_follows_the_scale():
    assert measure({"d": observed(TRUTH * 2, TRUTH * 2 + 1, span=9)}, Rules()).passed
    assert not measure({"d": observed(TRUTH, TRUTH + 1)}, Rules()).passed


def test_the_either_rule_takes_correlation_or_gap_alone():
    either = Rules(stop={"rule": "either"})
    offset, close = observed(TRUTH, TRUTH + 1), observed(3.0 + COIN, 3.0 + np.where(TRUTH > 2, COIN, 1 - COIN))
    assert measure({"d": offset}, either).passed
    assert measure({"d": close}, either).passed
    assert not measure({"d": offset, "e": close}, either).passed


def test_spearman_may_be_the_threshold():
    assert report(TRUTH, TRUTH**6, stop={"correlation": "spearman"}).correlation == pytest.approx(1)


def test_divergent_samples_are_more_than_a_quarter_of_the_range_apart_and_ranked():
    gaps = np.zeros(100)
    gaps[[5, 10, 15]] = 1, 2, 3
    assert [(d.sample_id, d.gap) for d in report(TRUTH, TRUTH + gaps).divergent] == [("15", 3), ("10", 2)]


def test_one_failing_dimension_fails_the_rule():
    assert not measure({"d": observed(TRUTH, TRUTH), "e": observed(TRUTH, 6 - TRUTH)}, Rules()).passed


def test_one_collapsed_dimension_fails_the_either_rule_though_its_gap_is_zero():
    collapsed = observed(np.full(100, 3.0), np.full(100, 3.0))
    assert not measure({"d": observed(TRUTH, TRUTH), "e": collapsed}, Rules(stop={"rule": "either"})).passed


def test_bunched_scores_with_splits_across_the_scale_are_not_too_alike():
    a, b = 1.0 + COIN, 1.0 + COIN
    a[:3], b[3:6] = 5, 5
    assert report(a, b).diagnoses == ["ambiguous"]


@pytest.mark.parametrize("seed", range(150))
def test_findings_agree_with_the_data_and_with_each_other(seed):
    rng = np.random.default_rng(seed)
    truth = rng.normal(0, rng.choice([0.4, 0.7, 1.2]), 60)
    noise = rng.normal(0, rng.choice([0.15, 0.3, 0.6]), (3, 60))
    columns = (3 + rng.choice([0, 0, 0.6], (3, 1)) + truth * rng.choice([1, 1, 0.6], (3, 1)) + noise).round().clip(1, 5)
    columns = columns[: rng.integers(2, 4)]
    found = report(*columns)
    assert found.passed or found.findings
    if "narrow" in found.diagnoses:
        assert np.ptp(columns, axis=0).max() <= 2
        assert columns.std(axis=1).max() <= 0.8
        assert not {"ambiguous", "collapsed"} & set(found.diagnoses)
    for finding in found.findings:
        named = set(re.findall(r"\b[abc]\b", finding.sentence))
        for pair in (pair for pair in found.agreement.pairs if {pair.a, pair.b} == named):
            if re.search("samples (alike|much as)", finding.sentence):
                assert pair.pearson >= found.min_correlation - 1e-9
                assert pair.spearman >= 0.5 - 1e-9
            if "order the samples differently" in finding.sentence:
                assert pair.pearson < found.min_correlation
                assert pair.spearman < 0.5

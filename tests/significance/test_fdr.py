import numpy as np
import pytest
from scipy.stats import false_discovery_control

from rambutan_cool.significance.fdr import UNTESTED, PValueCounts, from_grid, to_grid


def test_the_grid_is_fine_and_marks_nan():
    values = np.r_[0, 10 ** np.random.default_rng(0).uniform(-8, 9, 10_000)]
    np.testing.assert_allclose(from_grid(to_grid(values)), values, rtol=5e-7, atol=5e-6)
    assert to_grid(np.array([np.nan, 0])).tolist() == [UNTESTED, 0]


@pytest.mark.parametrize("seed", range(5))
def test_q_values_are_those_of_a_full_sort(seed):
    rng = np.random.default_rng(seed)
    scores = np.r_[rng.exponential(0.5, 20_000), rng.exponential(20, 3000)]
    points = to_grid(scores.round(seed + 1))  # from many ties to few
    counts = PValueCounts()
    for part in np.array_split(np.r_[points, np.int32(UNTESTED)], 7):
        counts.add(part)
    p, tests = 10 ** -from_grid(points).astype(float), 40_000

    q = false_discovery_control(np.r_[p, np.ones(tests - len(p))])[: len(p)]
    np.testing.assert_allclose(counts.neg_log10_q(tests, True)[points], -np.log10(q), 1e-7, 1e-12)

    order = np.argsort(p)
    q[order] = np.maximum.accumulate(np.minimum(p[order] * tests / np.arange(1, len(p) + 1), 1))
    np.testing.assert_allclose(counts.neg_log10_q(tests, False)[points], -np.log10(q), 1e-7, 1e-12)

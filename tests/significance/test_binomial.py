import mpmath
import numpy as np
import pytest
from scipy import stats

from rambutan_cool.significance.binomial import neg_log10_tail


def exact(count, mean, trials):
    """The upper tail summed term by term, with 50 digits."""
    with mpmath.workdps(50):
        p = mpmath.mpf(mean) / trials
        term = total = mpmath.binomial(trials, count) * p**count * (1 - p) ** (trials - count)
        while count < mean or term > total * 1e-15:
            term *= (trials - count) * p / ((count + 1) * (1 - p))
            total, count = total + term, count + 1
        return float(-mpmath.log10(total))


@pytest.mark.parametrize("trials", [60_000, 10**7, 4_900_000_000, 10**12])
def test_tails_are_exact_at_any_depth_and_far_below_1e_308(trials):
    cases = [
        (k, m)
        for m in (1e-7, 0.3, 4.5, 80, 1500.5)
        for k in (1, 2, 5, 90, 1023, 1024, 1600, 50_000)
    ]
    counts, means = np.array(cases).T.copy()
    expected = [exact(count, mean, trials) for count, mean in cases]
    assert max(expected) > 100_000
    found = neg_log10_tail(counts.astype(np.int32), means, trials)
    np.testing.assert_allclose(found, expected, rtol=1e-9, atol=1e-7)


@pytest.mark.parametrize("trials", [1, 7, 300, 20_000, 10**9])
def test_tails_near_the_mean_match_scipy(trials):
    rng = np.random.default_rng(trials)
    means = trials * 10 ** rng.uniform(-6, -0.01, 500)
    counts = np.clip(means + rng.normal(0, 3, 500) * np.sqrt(means), 1, trials).astype(np.int32)
    expected = -np.log10(stats.binom.sf(counts - 1, trials, means / trials))
    np.testing.assert_allclose(
        neg_log10_tail(counts, means, trials), expected, rtol=1e-5, atol=1e-5
    )

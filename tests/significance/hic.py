"""Simulated Hi-C with a known null, written by cooler itself."""

from typing import NamedTuple

import bioframe
import cooler
import numpy as np
import pandas as pd

BINSIZE = 10_000


class Simulated(NamedTuple):
    path: str
    bins: pd.DataFrame
    counts: np.ndarray
    means: np.ndarray
    """The null's, before anything is planted. Both matrices are upper triangles."""
    planted: np.ndarray

    @property
    def distances(self):
        """NaN between chromosomes."""
        return _distances(self.bins)


def _distances(bins):
    mids, chroms = ((bins["start"] + bins["end"]) // 2).to_numpy(), bins["chrom"].to_numpy(str)
    return np.where(chroms == chroms[:, None], np.abs(mids - mids[:, None]), np.nan)


def simulate(
    path,
    sizes=(1500,),
    *,
    seed=0,
    depth=30,
    depths=None,
    trans=0,
    planted=0,
    reach=np.inf,
    unequal=False,
):
    """Chromosomes of `sizes` bins, a fifth of them masked. `depth` is the mean count at 100 kb.

    The weights hold the biases, but not the chromosomes' `depths`.
    """
    rng = np.random.default_rng(seed)
    lengths = pd.Series({f"chr{n + 1}": size * BINSIZE for n, size in enumerate(sizes)})
    bins = bioframe.binnify(lengths, BINSIZE)
    if unequal:
        inner = np.flatnonzero(bins["start"] > 0)
        bins.loc[inner, "start"] += rng.integers(-4500, 4500, len(inner))
        bins.loc[inner - 1, "end"] = bins.loc[inner, "start"].to_numpy()
    bias = np.exp(rng.uniform(-0.45, 0.45, len(bins)))
    masked = rng.random(len(bins)) < 0.2
    bins["weight"] = np.where(masked, np.nan, 0.03 / bias)
    # Masked bins still have contacts, a few or far too many.
    bias[masked] = rng.choice([0, 0.1, 5], masked.sum())
    bias *= np.sqrt(np.repeat(np.ones(len(sizes)) if depths is None else depths, sizes))
    distance = _distances(bins)
    decay = depth * (120_000 / (distance + 20_000)) ** 0.8 * (1.03 / (1 + distance / 3e6)) ** 0.6
    decay[distance > reach] = 0
    means = np.triu(np.where(np.isnan(distance), trans, decay) * np.outer(bias, bias))
    is_planted = (rng.random(means.shape) < planted) & (means > 0)
    counts = rng.poisson(means + is_planted * rng.uniform(2, 10, means.shape) * np.sqrt(means + 1))
    write_counts(path, bins, counts)
    return Simulated(str(path), bins, counts, means, is_planted)


def write_counts(path, bins, counts):
    bin1, bin2 = np.nonzero(counts)
    pixels = pd.DataFrame({"bin1_id": bin1, "bin2_id": bin2, "count": counts[bin1, bin2]})
    checks = dict.fromkeys(["boundscheck", "dupcheck", "triucheck"], False)
    dtypes = {"count": counts.dtype}
    cooler.create_cooler(
        str(path), bins, pixels, dtypes=dtypes, h5opts={"compression_opts": 1}, **checks
    )
    return str(path)

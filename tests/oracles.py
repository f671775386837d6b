"""Slow, obvious versions of what the package computes."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


def dnase_bits(fold_change):
    levels = np.round(np.log(np.where(fold_change > 0, fold_change, 1).astype(float)))
    levels, bits = np.clip(levels, -2, 5)[:, None], np.arange(-2, 6)
    return (np.minimum(levels, 0) <= bits) & (bits <= np.maximum(levels, 0))


def max_pool(features, size):
    whole = len(features) // size * size
    return features[:whole].reshape(-1, size, features.shape[1]).max(axis=1)


def rambutan_probability(params, left, right, distance):
    """One pair, in float64, from MXNet's own arrays. A side is (letters, fold change)."""

    def norm(x, number):
        mean, variance = (params[f"aux:batchnorm{number}_moving_{s}"] for s in ("mean", "var"))
        x = (x - mean) / np.sqrt(variance + 1e-3) + params[f"arg:batchnorm{number}_beta"]
        return np.maximum(x, 0)

    def convolve(x, number, pad=0):
        weight = params[f"arg:convolution{number}_weight"].astype(float)
        weight = weight[:, :, :, 0] if weight.shape[3] == 1 else weight[:, 0].transpose(0, 2, 1)
        windows = sliding_window_view(np.pad(x, [(pad, pad), (0, 0)]), weight.shape[2], axis=0)
        bias = params[f"arg:convolution{number}_bias"]
        return np.tensordot(windows, weight, ([1, 2], [1, 2])) + bias

    def dense(x, number):
        weight = params[f"arg:fullyconnected{number}_weight"].astype(float)
        return weight @ x + params[f"arg:fullyconnected{number}_bias"]

    def arm(letters, fold_change, side):
        conv, bn = 5 * side, 6 * side
        x = np.array([[letter == base for base in b"ACGT"] for letter in letters.upper()])
        x = max_pool(norm(convolve(x, conv, pad=3), bn), 3)
        x = max_pool(norm(convolve(x, conv + 1, pad=3), bn + 1), 3)
        dnase = norm(convolve(max_pool(dnase_bits(fold_change), 9), conv + 2), bn + 2)
        x = norm(convolve(np.hstack([x, dnase]), conv + 3), bn + 3)
        x = norm(convolve(x, conv + 4), bn + 4)
        return norm(dense(x.max(axis=0), side), bn + 5)

    kb = np.r_[50 + np.arange(50), 100 + 10 * np.arange(40), 500 + 100 * np.arange(10)]
    features = [arm(*left, 0), arm(*right, 1), norm(dense(distance < 1000 * kb, 2), 12)]
    scores = np.exp(dense(norm(dense(np.concatenate(features), 3), 13), 4))
    return scores[1] / scores.sum()


def coarsened(clr, resolution, agg):
    """The pixels and the mask of a coarser map, by pandas over coordinates."""
    bins = clr.bins()[:]
    coarse = bins.groupby([bins["chrom"], bins["start"] // resolution], observed=True).ngroup()
    pixels = clr.pixels()[:].astype({"count": float})
    for column in ("bin1_id", "bin2_id"):
        pixels[column] = coarse.to_numpy()[pixels[column]]
    pixels = pixels.groupby(["bin1_id", "bin2_id"], as_index=False)["count"].agg(agg)
    return pixels, bins["weight"].notna().groupby(coarse).any().to_numpy()


def assert_is_coarsened(coarse, fine, agg):
    pixels, unmasked = coarsened(fine, coarse.binsize, agg)
    found = coarse.pixels()[:]
    np.testing.assert_array_equal(found[["bin1_id", "bin2_id"]], pixels[["bin1_id", "bin2_id"]])
    np.testing.assert_allclose(found["count"], pixels["count"], rtol=5e-4 if agg == "mean" else 0)
    np.testing.assert_array_equal(coarse.bins()["weight"][:], np.where(unmasked, 1, np.nan))

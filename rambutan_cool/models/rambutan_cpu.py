"""The Rambutan network's hot spots, rearranged for the CPU.

Torch keeps the three wide convolutions, channels-last, where they run at the machine's limit.
The thin layers between them would be bound by memory, so they are fused here.
"""

from typing import cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from .._jit import kernel
from ..loci import UNKNOWN_BASE
from .rambutan_network import (
    DNASE_BITS,
    HIDDEN,
    LOCUS_BASES,
    POOL,
    SEQUENCE_FILTERS,
    SEQUENCE_KERNEL,
    Arm,
    Normalised,
)

_LETTERS = UNKNOWN_BASE + 1  # the unknown base adds nothing, so it also serves as padding
_PADDING = SEQUENCE_KERNEL // 2
_ZERO = np.float32(0)


class _Convolution:
    """A folded convolution, without its ReLU, on (loci, positions, channels)."""

    def __init__(self, block: Normalised) -> None:
        weight, self._bias = block.folded()
        self._weight = weight[:, :, None].contiguous(memory_format=torch.channels_last)
        self._padding = (0, *cast(tuple[int], block.layer.padding))

    def __call__(self, features: Tensor) -> Tensor:
        image = features[:, None].permute(0, 3, 1, 2)
        result = functional.conv2d(image, self._weight, self._bias, padding=self._padding)
        return result.permute(0, 2, 3, 1)[:, 0].contiguous()


class FusedArm:
    """Computes what an `Arm` in evaluation mode does."""

    def __init__(self, arm: Arm) -> None:
        # On one-hot input a convolution is a look-up: of its first four bases, plus its last three.
        weight, bias = arm.sequence1.folded()
        taps = functional.pad(weight, (0, 0, 0, 1)).permute(2, 1, 0)
        self._first_four = _sums_by_word(taps[:4]) + bias.numpy()
        self._last_three = _sums_by_word(taps[4:])
        every_code = torch.arange(1 << DNASE_BITS)[None]
        self._dnase = arm.dnase_features(every_code)[0].T.contiguous().numpy()
        self._sequence2 = _Convolution(arm.sequence2)
        self._joint1, self._joint2 = _Convolution(arm.joint1), _Convolution(arm.joint2)
        self._dense = arm.dense.folded()

    def __call__(self, bases: Tensor, codes: Tensor) -> Tensor:
        sequence = torch.empty(len(bases), LOCUS_BASES // POOL, SEQUENCE_FILTERS)
        _look_up_and_pool(bases.numpy(), self._first_four, self._last_three, sequence.numpy())
        sequence = self._sequence2(sequence)
        joint = torch.empty(*codes.shape, SEQUENCE_FILTERS + DNASE_BITS)
        _pool_and_join(sequence.numpy(), codes.numpy(), self._dnase, joint.numpy())
        joint = self._joint2(self._joint1(joint).relu_())
        return functional.linear(joint.amax(dim=1).relu_(), *self._dense).relu_()


def _sums_by_word(taps: Tensor) -> NDArray[np.float32]:
    """From (taps, letters, filters), each word's sum, with words numbered in base `_LETTERS`."""
    sums = taps[0]
    for tap in taps[1:]:
        sums = (sums[:, None] + tap).flatten(0, 1)
    return sums.contiguous().numpy()


@kernel
def _look_up_and_pool(
    bases: NDArray[np.uint8],
    first_four: NDArray[np.float32],
    last_three: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    padded = np.full(LOCUS_BASES + 2 * _PADDING + 1, UNKNOWN_BASE, np.uint16)
    threes = np.empty(LOCUS_BASES + 4, np.uint16)
    fours = np.empty(LOCUS_BASES + 4, np.uint16)
    for locus in range(len(bases)):
        for at in range(LOCUS_BASES):
            padded[at + _PADDING] = bases[locus, at]
        for at in range(len(threes)):
            threes[at] = (padded[at] * _LETTERS + padded[at + 1]) * _LETTERS + padded[at + 2]
            fours[at] = threes[at] * _LETTERS + padded[at + 3]
        for window in range(LOCUS_BASES // POOL):
            at = window * POOL
            a, b, c = fours[at], fours[at + 1], fours[at + 2]
            x, y, z = threes[at + 4], threes[at + 5], threes[at + 6]
            for channel in range(SEQUENCE_FILTERS):
                out[locus, window, channel] = max(
                    max(first_four[a, channel] + last_three[x, channel], _ZERO),
                    max(
                        first_four[b, channel] + last_three[y, channel],
                        first_four[c, channel] + last_three[z, channel],
                    ),
                )


@kernel
def _pool_and_join(
    sequence: NDArray[np.float32],
    codes: NDArray[np.uint8],
    dnase: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    for locus in range(codes.shape[0]):
        for window in range(codes.shape[1]):
            at = window * POOL
            for channel in range(SEQUENCE_FILTERS):
                out[locus, window, channel] = max(
                    max(sequence[locus, at, channel], _ZERO),
                    max(sequence[locus, at + 1, channel], sequence[locus, at + 2, channel]),
                )
            code = codes[locus, window]
            for channel in range(DNASE_BITS):
                out[locus, window, SEQUENCE_FILTERS + channel] = dnase[code, channel]


def pair_sums(left: Tensor, right: Tensor, distance: Tensor, weights: Tensor) -> Tensor:
    """`weights . relu(left[i] + right[i + d] + distance[d])` for each row i and diagonal d."""
    sums = torch.zeros(len(left), len(distance))
    _add_pair_sums(
        _by_unit(left), _by_unit(right), _by_unit(distance), weights.numpy(), sums.numpy()
    )
    return sums


def _by_unit(features: Tensor) -> NDArray[np.float32]:
    return features.T.contiguous().numpy()


@kernel
def _add_pair_sums(
    left: NDArray[np.float32],
    right: NDArray[np.float32],
    distance: NDArray[np.float32],
    weights: NDArray[np.float32],
    sums: NDArray[np.float32],
) -> None:
    # Vector lanes run along a row. Four hidden units at a time keep the inputs in the L1 cache.
    rows, diagonals = sums.shape
    for top in range(0, rows, 64):
        for unit in range(0, HIDDEN, 4):
            w0, w1, w2, w3 = weights[unit], weights[unit + 1], weights[unit + 2], weights[unit + 3]
            d0, d1, d2, d3 = (
                distance[unit],
                distance[unit + 1],
                distance[unit + 2],
                distance[unit + 3],
            )
            for row in range(top, min(top + 64, rows)):
                l0, l1, l2, l3 = (
                    left[unit, row],
                    left[unit + 1, row],
                    left[unit + 2, row],
                    left[unit + 3, row],
                )
                r0, r1, r2, r3 = (
                    right[unit, row:],
                    right[unit + 1, row:],
                    right[unit + 2, row:],
                    right[unit + 3, row:],
                )
                out = sums[row]
                for d in range(diagonals):
                    total = out[d]
                    total += w0 * max(l0 + r0[d] + d0[d], _ZERO)
                    total += w1 * max(l1 + r1[d] + d1[d], _ZERO)
                    total += w2 * max(l2 + r2[d] + d2[d], _ZERO)
                    total += w3 * max(l3 + r3[d] + d3[d], _ZERO)
                    out[d] = total

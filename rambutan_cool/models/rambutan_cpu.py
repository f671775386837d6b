"""The Rambutan network's hot spots, rearranged for the CPU.

Torch keeps the three wide convolutions, channels-last, where they run at the machine's limit.
The thin layers between them would be bound by memory, so they are fused here.
"""

from collections.abc import Callable
from functools import partial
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

_CACHED_LOCI = 32  # as many as keep their activations in the cache
BATCH_LOCI = 4 * _CACHED_LOCI
_LETTERS = UNKNOWN_BASE + 1  # the unknown base adds nothing, so it also serves as padding
_PADDING = SEQUENCE_KERNEL // 2
_ZERO = np.float32(0)


def _convolution(block: Normalised) -> Callable[[Tensor], Tensor]:
    """A folded convolution, without its ReLU, on channels-last images one pixel high."""
    weight, bias = block.folded()
    weight = weight[:, :, None].contiguous(memory_format=torch.channels_last)
    padding = (0, *cast(tuple[int], block.layer.padding))
    return partial(functional.conv2d, weight=weight, bias=bias, padding=padding)


def _image_buffer(positions: int, channels: int) -> tuple[NDArray[np.float32], Tensor]:
    """The same memory as (loci, positions, channels), and as a channels-last image."""
    array = np.empty((_CACHED_LOCI, 1, positions, channels), np.float32)
    return array[:, 0], torch.from_numpy(array.transpose(0, 3, 1, 2))


class FusedArm:
    """Computes the `window_maxima` of an `Arm` in evaluation mode, for `BATCH_LOCI` windows."""

    def __init__(self, arm: Arm) -> None:
        # On one-hot input a convolution is a look-up: of its first four bases, plus its last three.
        weight, bias = arm.sequence1.folded()
        taps = functional.pad(weight, (0, 0, 0, 1)).permute(2, 1, 0)
        self._first_four = _sums_by_word(taps[:4]) + bias.numpy()
        self._last_three = _sums_by_word(taps[4:])
        every_code = torch.arange(1 << DNASE_BITS)[None]
        self._dnase = arm.dnase_features(every_code)[0, :, 0].T.contiguous().numpy()
        self._sequence2 = _convolution(arm.sequence2)
        self._joint1, self._joint2 = _convolution(arm.joint1), _convolution(arm.joint2)

    def __call__(self, bases: Tensor, codes: Tensor) -> Tensor:
        # Every torch call takes the GIL twice, so the loop makes as few as it can.
        first, first_image = _image_buffer(LOCUS_BASES // POOL, SEQUENCE_FILTERS)
        joint, joint_image = _image_buffer(codes.shape[1], SEQUENCE_FILTERS + DNASE_BITS)
        maxima = []
        batches = (x.numpy().reshape(-1, _CACHED_LOCI, x.shape[1]) for x in (bases, codes))
        for some_bases, some_codes in zip(*batches, strict=True):
            _look_up_and_pool(some_bases, self._first_four, self._last_three, first)
            second = self._sequence2(first_image).numpy()[:, :, 0].transpose(0, 2, 1)
            _pool_and_join(np.ascontiguousarray(second), some_codes, self._dnase, joint)
            maxima.append(self._joint2(self._joint1(joint_image).relu_()).amax(dim=(2, 3)))
        return torch.cat(maxima).relu_()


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

"""The Rambutan network as a contact model: each locus embedded once, and a fused pair head.

The head's first layer is linear, so with `left`, `right` and `distance` as each input's share of
it, a pair's logit is `weights . relu(left[i] + right[j] + distance[j - i]) + bias`.
"""

import copy
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from ..loci import Loci
from . import rambutan_cpu, rambutan_gpu
from .devices import running_on
from .rambutan_network import HIDDEN, LOCUS_BASES, Arm, RambutanNetwork, dnase_codes

_LOWEST_LOGIT = -80  # exp() stays finite in float32, and no probability becomes 0


@dataclass
class Rambutan:
    network: RambutanNetwork
    identity: Mapping[str, str]
    binsize: int = LOCUS_BASES
    min_dist: int = 50_000
    max_dist: int = 1_000_000

    @contextmanager
    def on_device(self, device: str) -> Iterator["RambutanScorer"]:
        with running_on(device) as place:
            yield RambutanScorer(self, place, CPU_KERNELS if place.type == "cpu" else GPU_KERNELS)


class Kernels(NamedTuple):
    """The two hot spots, which each kind of device has its own form of."""

    arm: Callable[[Arm], Callable[[Tensor, Tensor], Tensor]]
    pair_sums: Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]
    batch_loci: int


CPU_KERNELS = Kernels(rambutan_cpu.FusedArm, rambutan_cpu.pair_sums, rambutan_cpu.BATCH_LOCI)
GPU_KERNELS = Kernels(rambutan_gpu.without_cudnn, rambutan_gpu.pair_sums, rambutan_gpu.BATCH_LOCI)


class RambutanScorer:
    @torch.no_grad()
    def __init__(self, model: Rambutan, device: torch.device, kernels: Kernels) -> None:
        network = copy.deepcopy(model.network).to(device).eval().requires_grad_(False)
        self._device, self._kernels = device, kernels
        self._arms = kernels.arm(network.left), kernels.arm(network.right)
        weight, bias = network.head.folded()
        *self._arm_shares, distance_share = weight.T.contiguous().split(HIDDEN)
        distances = torch.arange(0, model.max_dist + 1, model.binsize, device=device)
        self._distance = network.distance_features(distances) @ distance_share + bias
        # Softmax over two classes is the sigmoid of their difference.
        self._weights = network.classes.weight[1] - network.classes.weight[0]
        self._bias = float(network.classes.bias[1] - network.classes.bias[0])

    def embed(self, loci: Loci) -> NDArray[np.float32]:
        embeddings = np.zeros((len(loci.bases), 2 * HIDDEN), np.float32)
        codes = dnase_codes(loci.signal)
        unmasked = np.flatnonzero(loci.unmasked)
        size = self._kernels.batch_loci
        for first in range(0, len(unmasked), size):
            batch = unmasked[first : first + size]
            # Always a full batch: torch picks its algorithm, and so its rounding, by shape.
            full = np.resize(batch, size)
            inputs = [torch.from_numpy(x[full]).to(self._device) for x in (loci.bases, codes)]
            sides = zip(self._arms, self._arm_shares, strict=True)
            shares = torch.cat([arm(*inputs) @ share for arm, share in sides], dim=1)
            embeddings[batch] = shares.cpu().numpy()[: len(batch)]
        return embeddings

    def score(self, embeddings: NDArray[np.float32], diagonals: range) -> NDArray[np.float32]:
        left, right = torch.from_numpy(embeddings).to(self._device).split(HIDDEN, dim=1)
        sums = self._kernels.pair_sums(
            left[: len(left) - diagonals[-1]],
            right[diagonals.start :],
            self._distance[diagonals.start : diagonals.stop],
            self._weights,
        )
        # In NumPy, whose exp() rounds the same wherever a value falls in the array.
        band: NDArray[np.float32] = sums.cpu().numpy()
        np.subtract(-self._bias, band, out=band)
        np.exp(np.minimum(band, -_LOWEST_LOGIT, out=band), out=band)
        band += 1
        return np.reciprocal(band, out=band)

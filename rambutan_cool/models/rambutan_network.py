"""The Rambutan network, layer by layer, and the encoding of its inputs."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from .._jit import kernel

LOCUS_BASES = 1000
SEQUENCE_FILTERS = 48
SEQUENCE_KERNEL = 7
POOL = 3
DNASE_POOL = POOL * POOL
DNASE_BITS = 8
ARM_FILTERS = 64
HIDDEN = 256

_LOWEST_LEVEL = -2
# Fold changes at which round(log(fold change)) steps from one level to the next.
_LEVEL_EDGES = np.exp(np.arange(DNASE_BITS - 1) + _LOWEST_LEVEL + 0.5)
_DISTANCE_THRESHOLDS = [
    *range(50_000, 100_000, 1_000),
    *range(100_000, 500_000, 10_000),
    *range(500_000, 1_500_000, 100_000),
]


def dnase_codes(fold_change: NDArray[np.float32]) -> NDArray[np.uint8]:
    """Each base's eight level bits, max-pooled over nine bases and packed into a byte."""
    codes = np.empty((len(fold_change), LOCUS_BASES // DNASE_POOL), np.uint8)
    _encode_dnase(fold_change, codes)
    return codes


@kernel
def _encode_dnase(fold_change: NDArray[np.float32], codes: NDArray[np.uint8]) -> None:
    # A base sets the bits from level 0 to its own, so a window's extremes decide them all.
    for locus in range(codes.shape[0]):
        for window in range(codes.shape[1]):
            lowest = highest = np.float32(1)
            for offset in range(DNASE_POOL):
                value = fold_change[locus, window * DNASE_POOL + offset]
                value = value if value > 0 else np.float32(1)
                lowest, highest = min(lowest, value), max(highest, value)
            code = 1 << -_LOWEST_LEVEL
            for bit in range(-_LOWEST_LEVEL):
                code |= (lowest < _LEVEL_EDGES[bit]) << bit
            for bit in range(1 - _LOWEST_LEVEL, DNASE_BITS):
                code |= (highest > _LEVEL_EDGES[bit - 1]) << bit
            codes[locus, window] = code


class Normalised(nn.Module):
    """A convolution or dense layer, then batch norm and ReLU."""

    def __init__(self, layer: nn.Conv1d | nn.Linear) -> None:
        super().__init__()
        self.layer = layer
        self.norm = nn.BatchNorm1d(len(layer.weight), eps=1e-3)
        self.norm.weight.requires_grad_(False)  # the scale stays 1

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(self.norm(self.layer(features)))

    def folded(self) -> tuple[Tensor, Tensor]:
        """The weight and bias of the layer and its trained norm as one."""
        weight, bias, norm = self.layer.weight, self.layer.bias, self.norm
        assert norm.running_var is not None and norm.running_mean is not None and bias is not None
        scale = torch.rsqrt(norm.running_var + norm.eps)
        scaled = (weight.transpose(0, -1) * scale).transpose(0, -1)
        return scaled.detach(), ((bias - norm.running_mean) * scale + norm.bias).detach()


class Arm(nn.Module):
    """From one locus to `HIDDEN` features."""

    def __init__(self) -> None:
        super().__init__()
        filters, size = SEQUENCE_FILTERS, SEQUENCE_KERNEL
        self.sequence1 = Normalised(nn.Conv1d(4, filters, size, padding=size // 2))
        self.sequence2 = Normalised(nn.Conv1d(filters, filters, size, padding=size // 2))
        self.dnase = Normalised(nn.Conv1d(DNASE_BITS, DNASE_BITS, 1))
        self.joint1 = Normalised(nn.Conv1d(filters + DNASE_BITS, ARM_FILTERS, 3))
        self.joint2 = Normalised(nn.Conv1d(ARM_FILTERS, ARM_FILTERS, 3))
        self.dense = Normalised(nn.Linear(ARM_FILTERS, HIDDEN))

    def dnase_features(self, codes: Tensor) -> Tensor:
        bits = codes[:, None] >> torch.arange(DNASE_BITS, device=codes.device)[:, None] & 1
        features: Tensor = self.dnase(bits.float())
        return features

    def forward(self, bases: Tensor, codes: Tensor) -> Tensor:
        one_hot = bases[:, None] == torch.arange(4, device=bases.device)[:, None]
        sequence = functional.max_pool1d(self.sequence1(one_hot.float()), POOL)
        sequence = functional.max_pool1d(self.sequence2(sequence), POOL)
        joint = self.joint2(self.joint1(torch.cat([sequence, self.dnase_features(codes)], dim=1)))
        features: Tensor = self.dense(joint.amax(dim=2))
        return features


class RambutanNetwork(nn.Module):
    """From two loci and their distance to the logit of a significant contact."""

    def __init__(self) -> None:
        super().__init__()
        self.left, self.right = Arm(), Arm()
        self.distance = Normalised(nn.Linear(len(_DISTANCE_THRESHOLDS), 64))
        self.head = Normalised(nn.Linear(2 * HIDDEN + 64, HIDDEN))
        self.classes = nn.Linear(HIDDEN, 2)

    def distance_features(self, base_pairs: Tensor) -> Tensor:
        bits = base_pairs[:, None] < base_pairs.new_tensor(_DISTANCE_THRESHOLDS)
        features: Tensor = self.distance(bits.float())
        return features

    def forward(
        self, left: tuple[Tensor, Tensor], right: tuple[Tensor, Tensor], base_pairs: Tensor
    ) -> Tensor:
        """Pair by pair, as published. Each side is its `bases` and its `dnase_codes`."""
        features = [self.left(*left), self.right(*right), self.distance_features(base_pairs)]
        classes: Tensor = self.classes(self.head(torch.cat(features, dim=1)))
        return classes[:, 1] - classes[:, 0]

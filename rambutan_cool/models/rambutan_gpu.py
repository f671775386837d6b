"""The Rambutan network's hot spots in plain torch, arranged for a GPU."""

from typing import cast

from torch import Tensor, nn
from torch.nn import functional

from .rambutan_network import Arm, Normalised

BATCH_LOCI = 512


def without_cudnn(arm: Arm) -> Arm:
    """Change a trained arm's convolutions into matrix products.

    cuDNN's default, TF32, keeps too few digits to agree with the CPU; without it, cuDNN picks an
    FFT that makes the arm ten times slower.
    """
    for name, block in list(arm.named_children()):
        if isinstance(block, Normalised) and isinstance(block.layer, nn.Conv1d):
            setattr(arm, name, _WindowProduct(block))
    return arm


class _WindowProduct(nn.Module):
    def __init__(self, block: Normalised) -> None:
        super().__init__()
        weight, self._bias = block.folded()
        self._weight = weight.transpose(1, 2).flatten(1)
        (self._padding,) = cast(tuple[int], block.layer.padding)

    def forward(self, features: Tensor) -> Tensor:
        padded = functional.pad(features.transpose(1, 2), (0, 0, self._padding, self._padding))
        windows = padded.flatten(1).unfold(1, self._weight.shape[1], features.shape[1])
        return (
            functional.linear(windows.contiguous(), self._weight, self._bias)
            .relu_()
            .transpose(1, 2)
        )


def pair_sums(left: Tensor, right: Tensor, distance: Tensor, weights: Tensor) -> Tensor:
    """`weights . relu(left[i] + right[i + d] + distance[d])` for each row i and diagonal d."""
    partners = right.unfold(0, len(distance), 1).transpose(1, 2)
    # Not a matrix product, whose order of summation changes with the number of rows.
    return (partners + left[:, None]).add_(distance).relu_().mul_(weights).sum(dim=2)

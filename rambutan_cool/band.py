"""The band: the pixels of one chromosome between two distances from the diagonal."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._jit import kernel
from .pixels import Pixels


class Band(NamedTuple):
    """A dense tile of a band, with NaN for masked pixels.

    `values[i, d]` is the pixel of bin `first_bin + i` and the bin `first_diagonal + d` after it.
    """

    values: NDArray[np.float32]
    first_bin: int
    first_diagonal: int

    def to_pixels(self) -> Pixels:
        """The unmasked pixels."""
        pixels = Pixels.empty(self.values.size)
        count = _gather(self.values, self.first_bin, self.first_diagonal, *pixels)
        return pixels.select(slice(count))


@kernel
def _gather(
    band: NDArray[np.float32],
    first_bin: int,
    first_diagonal: int,
    bin1: NDArray[np.int32],
    bin2: NDArray[np.int32],
    values: NDArray[np.float32],
) -> int:
    count = np.uint64(0)  # unsigned, which spares numba its check for a negative index
    for row in range(band.shape[0]):
        for diagonal in range(band.shape[1]):
            value = band[row, diagonal]
            if not np.isnan(value):
                bin1[count] = first_bin + row
                bin2[count] = first_bin + row + first_diagonal + diagonal
                values[count] = value
                count += np.uint64(1)
    return int(count)

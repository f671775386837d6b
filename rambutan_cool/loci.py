"""Model inputs: the sequence and the accessibility of consecutive bins."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .genome import Region
from .io.fasta import Fasta
from .io.tracks import Track

UNKNOWN_BASE = 4
_BASE_CODES = bytes(
    b"ACGTacgt".index(letter) % 4 if letter in b"ACGTacgt" else UNKNOWN_BASE
    for letter in range(256)
)


class Loci(NamedTuple):
    """One row a bin, one column a base."""

    bases: NDArray[np.uint8]
    """0 to 3 for A, C, G and T in either case; otherwise `UNKNOWN_BASE`."""
    signal: NDArray[np.float32]
    """The track's values, with 0 for no data."""
    unmasked: NDArray[np.bool_]
    """The bins to predict: those that were asked for, and have only known bases."""


def read_loci(
    genome: Fasta, track: Track, region: Region, wanted: Iterable[Region], binsize: int
) -> Loci:
    """The bins of `region`, which starts on a bin's edge. Those outside `wanted` are masked."""
    bins = region.bins(binsize)
    padding = bins * binsize - region.length  # a chromosome's short last bin ends up masked
    letters = genome.fetch(region) + b"N" * padding
    bases = np.frombuffer(letters.translate(_BASE_CODES), np.uint8).reshape(bins, binsize)
    signal = track.fetch(region)
    if padding:
        signal = np.pad(signal, (0, padding))
    unmasked = np.zeros(bins, bool)
    for _, start, end in wanted:
        first, last = (start - region.start) // binsize, (end - 1 - region.start) // binsize
        unmasked[max(first, 0) : max(last + 1, 0)] = True
    unmasked &= bases.max(axis=1) < UNKNOWN_BASE
    return Loci(bases, signal.reshape(bins, binsize), unmasked)

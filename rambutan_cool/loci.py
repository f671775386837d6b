"""Tiles of model inputs, and the kind that holds the sequence and accessibility of each base."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .genome import Region
from .io.fasta import Fasta
from .io.tracks import Track

TILE_BASES = 512_000
UNKNOWN_BASE = 4
_BASE_CODES = bytes(
    b"ACGTacgt".index(letter) % 4 if letter in b"ACGTacgt" else UNKNOWN_BASE
    for letter in range(256)
)


class Tile(NamedTuple):
    """Consecutive rows of a map to be, and what a model needs for them."""

    first_bin: int
    rows: int
    loci: Any
    unmasked: NDArray[np.bool_]
    """For each row, and then for the partners too if `loci` has margins."""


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
    unmasked = wanted_bins(region, wanted, binsize) & (bases.max(axis=1) < UNKNOWN_BASE)
    return Loci(bases, signal.reshape(bins, binsize), unmasked)


def wanted_bins(region: Region, wanted: Iterable[Region], binsize: int) -> NDArray[np.bool_]:
    """Which of a region's bins overlap `wanted`."""
    overlaps = np.zeros(region.bins(binsize), bool)
    for _, start, end in wanted:
        first, last = (start - region.start) // binsize, (end - 1 - region.start) // binsize
        overlaps[max(first, 0) : max(last + 1, 0)] = True
    return overlaps


class BaseReader(NamedTuple):
    genome: Fasta
    track: Track

    def usable(self, chroms: Sequence[str]) -> list[str]:
        return list(chroms)

    def tiles(self, wanted: Sequence[Region], binsize: int, reach: int) -> Iterator[Tile]:
        extent = wanted[0]._replace(end=wanted[-1].end)
        for piece in extent.split(binsize * max(TILE_BASES // binsize, 1)):
            loci = read_loci(self.genome, self.track, piece, wanted, binsize)
            yield Tile(piece.start // binsize, len(loci.unmasked), loci, loci.unmasked)

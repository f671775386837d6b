"""Accessibility tracks, whatever their format, under the genome's chromosome names."""

from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..errors import InputError
from ..genome import Assembly, Region
from . import StrPath
from ._input import input_file
from ._scratch import Scratch
from .bedgraph import IntervalTrack
from .bigwig import BigWigTrack, is_bigwig, open_bigwig


class Track(Protocol):
    path: Path

    @property
    def chroms(self) -> Collection[str]:
        """The genome's chromosomes that this track has."""

    def fetch(self, region: Region) -> NDArray[np.float32]:
        """The signal at each base: never negative, and 0 where there is no data."""


@contextmanager
def open_track(path: StrPath, genome: Assembly, scratch_folder: Path) -> Iterator[Track]:
    """Open a bigWig, bedGraph or narrowPeak file, and check that it belongs to `genome`."""
    path = input_file(path)
    if is_bigwig(path):
        with closing(open_bigwig(path)) as file:
            yield _checked(BigWigTrack(path, file, genome), genome)
    else:
        with closing(Scratch(scratch_folder, path)) as scratch:
            yield _checked(IntervalTrack(path, scratch, genome), genome)


def _checked(track: Track, genome: Assembly) -> Track:
    if not track.chroms:
        raise InputError(
            f"{track.path} has no chromosome in common with {genome.path}, whose first is "
            f"{next(iter(genome.chromsizes))}; use the genome that the track was aligned to"
        )
    return track


def has_signal(track: Track, region: Region) -> bool:
    return region.chrom in track.chroms and any(
        track.fetch(piece).any() for piece in region.split(1_000_000)
    )


def bin_means(track: Track, region: Region, binsize: int) -> NDArray[np.float64]:
    """The mean signal in each bin of a region; 0 on a chromosome that the track lacks."""
    if region.chrom not in track.chroms:
        return np.zeros(region.bins(binsize))
    means = []
    for piece in region.split(binsize * max(1_000_000 // binsize, 1)):
        starts = np.arange(0, piece.length, binsize)
        sums = np.add.reduceat(track.fetch(piece), starts, dtype=np.float64)
        means.append(sums / np.diff(starts, append=piece.length))
    return np.concatenate(means)

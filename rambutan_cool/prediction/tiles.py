"""From loci to rows of the map, in two rounds of independent tasks.

The first embeds each tile of loci. The second scores each tile against itself and the tiles
after it, so no locus is embedded twice.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..band import Band, partners
from ..genome import BinGrid
from ..io.fasta import Fasta
from ..io.tracks import Track
from ..loci import Loci, read_loci
from ..models import Scorer
from ..parallel import Map
from ..pixels import Pixels, Rows, round_for_storage
from .plan import Plan

TILE_LOCI = 512


class _Place(NamedTuple):
    span: int
    first_bin: int


class _Embedded(NamedTuple):
    place: _Place
    embeddings: NDArray[np.float32]
    unmasked: NDArray[np.bool_]


class ScoredTile(NamedTuple):
    rows: Rows
    loci: int


def score_tiles(
    genome: Fasta, track: Track, plan: Plan, scorer: Scorer, map_tasks: Map
) -> Iterator[ScoredTile]:
    embedded = map_tasks(partial(_embed, scorer), _read_tiles(genome, track, plan))
    windows = _with_partners(embedded, -(-plan.diagonals[-1] // _tile_loci(plan)))
    return map_tasks(partial(_score, scorer, plan.diagonals), windows)


def _tile_loci(plan: Plan) -> int:
    return max(TILE_LOCI * 1000 // plan.binsize, 1)


def _read_tiles(genome: Fasta, track: Track, plan: Plan) -> Iterator[tuple[_Place, Loci]]:
    grid = BinGrid(genome.chromsizes, plan.binsize)
    for number, span in enumerate(plan.spans):
        for tile in span.extent.split(_tile_loci(plan) * plan.binsize):
            place = _Place(number, grid.bin_id(tile.chrom, tile.start))
            yield place, read_loci(genome, track, tile, span.wanted, plan.binsize)


def _embed(scorer: Scorer, tile: tuple[_Place, Loci]) -> _Embedded:
    place, loci = tile
    return _Embedded(place, scorer.embed(loci), loci.unmasked)


def _with_partners(tiles: Iterable[_Embedded], count: int) -> Iterator[list[_Embedded]]:
    """Each tile, followed by the next `count` tiles of its span."""
    for _, span in groupby(tiles, key=lambda tile: tile.place.span):
        window: deque[_Embedded] = deque()
        for tile in span:
            window.append(tile)
            if len(window) > count:
                yield list(window)
                window.popleft()
        while window:
            yield list(window)
            window.popleft()


def _score(scorer: Scorer, diagonals: range, window: list[_Embedded]) -> ScoredTile:
    tile = window[0]
    rows, first_bin = len(tile.unmasked), tile.place.first_bin
    pixels = Pixels.empty()
    if tile.unmasked.any():
        loci = rows + diagonals[-1]
        values = scorer.score(_join([part.embeddings for part in window], loci), diagonals)
        masked = ~_join([part.unmasked for part in window], loci)
        if masked.any():
            values[masked[:rows]] = np.nan
            values[partners(masked, rows, diagonals)] = np.nan
        pixels = Band(values, first_bin, diagonals.start).to_pixels()
        round_for_storage(pixels.values)
    return ScoredTile(Rows(pixels, first_bin + np.flatnonzero(tile.unmasked)), rows)


def _join(parts: list[NDArray[Any]], length: int) -> NDArray[Any]:
    """The first `length` rows of `parts`, with zeros past the end of the span."""
    missing = max(0, length - sum(map(len, parts)))
    zeros = np.zeros((missing, *parts[0].shape[1:]), parts[0].dtype)
    return np.concatenate([*parts, zeros])[:length]

"""Streaming maps into `.cool` and `.mcool` files, as docs/formats.md specifies them.

The pixel columns are compressed by tasks and written as finished HDF5 chunks, which is many
times faster than `cooler.create_cooler`.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime
from typing import Any

import cooler
import h5py
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from .._jit import kernel
from .._version import __version__
from ..genome import BinGrid
from ..parallel import Map
from ..pixels import Pixels, Rows
from ..pyramid import Pyramid
from ._atomic import Output
from ._hdf5 import create_hdf5
from .cool import FORMAT_VERSION, METADATA_KEY

_CHUNK_ROWS = 1 << 16
_FILTERS = {"compression": "gzip", "compression_opts": 1, "shuffle": True}
_PIXEL_COLUMNS = {"bin1_id": "<i4", "bin2_id": "<i4", "count": "<f4"}
_BYTES_A_PIXEL = 2.5
_BYTES_A_BIN = 4
_MAX_ENUM_BYTES = 60_000  # HDF5 keeps an enum's names in a 64 KB header


def require_space(output: Output, pyramid: Pyramid, source_pixels: int) -> None:
    bins = sum(len(grid) for grid in pyramid.grids.values())
    pixels = pyramid.estimate_pixels(source_pixels)
    output.require_space(int(pixels * _BYTES_A_PIXEL + bins * _BYTES_A_BIN))


def write_cooler(
    output: Output,
    pyramid: Pyramid,
    rows: Iterable[Rows],
    *,
    ignore_diags: int,
    provenance: Mapping[str, object],
    map_tasks: Map,
) -> cooler.Cooler:
    """Write every level of `pyramid` from its source's `rows`, and return the finest.

    `ignore_diags` is the number of leading diagonals that the source leaves out.
    """
    multires = output.suffix == ".mcool"
    roots = {r: f"/resolutions/{r}" if multires else "/" for r in pyramid.grids}
    record = {"format_version": FORMAT_VERSION, "version": __version__, **provenance}
    with output.writing() as partial, create_hdf5(partial) as (file, check_writes):
        levels = {r: _Level(file.require_group(roots[r]), g) for r, g in pyramid.grids.items()}

        def whole_chunks() -> Iterator[tuple[int, Pixels]]:
            for resolution, level_rows in pyramid.stream(rows):
                if pixels := levels[resolution].add(level_rows):
                    yield resolution, pixels
            for resolution, level in levels.items():
                yield resolution, level.last_chunk()

        for resolution, chunks in map_tasks(_compress, whole_chunks()):
            levels[resolution].write(chunks)
            check_writes()
        for resolution, level in levels.items():
            level.finish(ignore_diags * pyramid.source.binsize // resolution, record)
        if multires:
            file.attrs.update({"format": "HDF5::MCOOL", "format-version": 2})
    return cooler.Cooler(f"{output.path}::{roots[min(roots)]}")


def _compress(task: tuple[int, Pixels]) -> tuple[int, list[list[bytes]]]:
    """Chunk by chunk, what HDF5's shuffle and gzip filters would make of each column."""
    resolution, pixels = task
    shuffled = np.empty((4, _CHUNK_ROWS), np.uint8)

    def deflate(chunk: NDArray[Any]) -> bytes:
        _shuffle(chunk.view(np.uint32), shuffled)
        return isal_zlib.compress(shuffled.data, 1)

    return resolution, [
        [deflate(column[first : first + _CHUNK_ROWS]) for column in pixels]
        for first in range(0, pixels.size, _CHUNK_ROWS)
    ]


@kernel
def _shuffle(words: NDArray[np.uint32], planes: NDArray[np.uint8]) -> None:
    for byte in range(4):
        plane = planes[byte]
        for index in range(len(words)):
            plane[index] = words[index] >> (8 * byte)
        plane[len(words) :] = 0  # HDF5 stores the last chunk at full size


class _Level:
    """One resolution. Its tables and attributes come last, so a cut file is not a cooler."""

    def __init__(self, group: h5py.Group, grid: BinGrid) -> None:
        self._group, self._grid = group, grid
        self._columns = [
            group.create_dataset(
                f"pixels/{name}", (0,), dtype, maxshape=(None,), chunks=(_CHUNK_ROWS,), **_FILTERS
            )
            for name, dtype in _PIXEL_COLUMNS.items()
        ]
        self._unmasked = np.zeros(len(grid), bool)
        self._row_lengths = np.zeros(len(grid), np.int32)
        self._sum = 0.0
        self._waiting = [Pixels.empty()]
        self._waiting_pixels = 0
        self._written_pixels = 0

    def add(self, rows: Rows) -> Pixels | None:
        """Take the next rows, and return the pixels that now fill whole chunks, if any."""
        self._unmasked[rows.unmasked] = True
        if not rows.pixels.size:
            return None
        bin1 = rows.pixels.bin1
        row_starts = np.searchsorted(bin1, np.arange(bin1[0], bin1[-1] + 2, dtype=np.int32))
        self._row_lengths[bin1[0] : bin1[-1] + 1] += np.diff(row_starts)
        self._sum += float(rows.pixels.values.sum(dtype=np.float64))
        self._waiting.append(rows.pixels)
        self._waiting_pixels += rows.pixels.size
        if self._waiting_pixels < _CHUNK_ROWS:
            return None
        pixels = Pixels.concatenate(self._waiting)
        self._waiting_pixels %= _CHUNK_ROWS
        whole = pixels.size - self._waiting_pixels
        self._waiting = [pixels.select(slice(whole, None))]
        return pixels.select(slice(whole))

    def last_chunk(self) -> Pixels:
        return Pixels.concatenate(self._waiting)

    def write(self, chunks: list[list[bytes]]) -> None:
        for column in self._columns:
            column.resize((self._written_pixels + len(chunks) * _CHUNK_ROWS,))
        for chunk in chunks:
            for column, data in zip(self._columns, chunk, strict=True):
                column.id.write_direct_chunk((self._written_pixels,), data)
            self._written_pixels += _CHUNK_ROWS

    def finish(self, ignore_diags: int, record: Mapping[str, object]) -> None:
        grid, group = self._grid, self._group
        bin1_offsets = np.append(0, np.cumsum(self._row_lengths, dtype=np.int64))
        for column in self._columns:
            column.resize((bin1_offsets[-1],))
        self._store("indexes/bin1_offset", bin1_offsets)
        self._store("indexes/chrom_offset", grid.chrom_offsets)
        self._store("chroms/name", np.array(list(grid.chromsizes), "S"))
        self._store("chroms/length", grid.lengths.astype(np.int32))
        self._store_bins(ignore_diags)
        group.attrs.update(
            {
                "format": "HDF5::Cooler",
                "format-version": 3,
                "format-url": "https://github.com/open2c/cooler",
                "generated-by": f"rambutan-cool-{__version__}",
                "creation-date": datetime.now(UTC).isoformat(timespec="seconds"),
                "genome-assembly": "unknown",
                "storage-mode": "symmetric-upper",
                "bin-type": "fixed",
                "bin-size": grid.binsize,
                "nchroms": len(grid.chromsizes),
                "nbins": len(grid),
                "nnz": bin1_offsets[-1],
                "sum": self._sum,
                "metadata": json.dumps({METADATA_KEY: record}),
            }
        )

    def _store_bins(self, ignore_diags: int) -> None:
        grid = self._grid
        numbers = {name: number for number, name in enumerate(grid.chromsizes)}
        fits_enum = sum(len(name) + 12 for name in numbers) < _MAX_ENUM_BYTES
        chrom_dtype = h5py.enum_dtype(numbers, basetype="<i4") if fits_enum else "<i4"
        dtypes = {"chrom": chrom_dtype, "start": "<i4", "end": "<i4", "weight": "<f8"}
        layout = {"shape": (len(grid),), "chunks": (min(len(grid), _CHUNK_ROWS),), **_FILTERS}
        chrom, start, end, weight = (
            self._group.create_dataset(f"bins/{name}", dtype=dtype, **layout)
            for name, dtype in dtypes.items()
        )
        for first in range(0, len(grid), _CHUNK_ROWS):
            rows = slice(first, min(first + _CHUNK_ROWS, len(grid)))
            chroms, starts = grid.locate(np.arange(rows.start, rows.stop))
            chrom[rows], start[rows] = chroms.astype(chrom.dtype), starts
            end[rows] = np.minimum(starts + grid.binsize, grid.lengths[chroms])
            weight[rows] = np.where(self._unmasked[rows], 1.0, np.nan)
        weight.attrs["ignore_diags"] = ignore_diags
        if not fits_enum:
            chrom.attrs["enum_path"] = "/chroms/name"

    def _store(self, name: str, data: NDArray[Any]) -> None:
        self._group.create_dataset(name, data=data, **_FILTERS)

"""Streaming the rows of a cooler of probabilities."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeAlias

import cooler
import numpy as np

from ..errors import InputError
from ..genome import BinGrid
from ..pixels import Pixels, Rows
from . import StrPath
from ._input import input_file

FORMAT_VERSION = 1
METADATA_KEY = "rambutan-cool"
_PIXELS_A_READ = 1 << 20

CoolerSource: TypeAlias = cooler.Cooler | StrPath


class ProbabilityMap:
    """A cooler whose `count` lies in 0..1, ours or another tool's. An mcool gives its finest."""

    def __init__(self, source: CoolerSource) -> None:
        uri = source.uri if isinstance(source, cooler.Cooler) else os.fspath(source)
        filename, _, root = uri.partition("::")
        self.path: Path = input_file(filename)
        with self._read_errors():
            self._clr = clr = _finest(self.path, root)
        with self._read_errors(), clr.open() as group:
            metadata = clr.info.get("metadata")
            self.record: dict[str, Any] = (
                metadata.get(METADATA_KEY, {}) if isinstance(metadata, dict) else {}
            )
            if self.record.get("format_version", FORMAT_VERSION) > FORMAT_VERSION:
                raise InputError(
                    f"{self.path} comes from a newer rambutan-cool; upgrade to read it"
                )
            if not clr.binsize or clr.storage_mode != "symmetric-upper":
                raise self._unsuited("has bins of unequal size, or stores both triangles")
            if group["pixels/count"].dtype.kind != "f":
                raise self._unsuited("holds counts, not probabilities")
            self.grid = BinGrid(clr.chromsizes.to_dict(), int(clr.binsize))
            self._row_offsets = group["indexes/bin1_offset"][:]
            self.pixel_count = int(self._row_offsets[-1])
            self._unmasked = np.ones(len(self.grid), bool)
            self.ignore_diags = 0
            if weight := group.get("bins/weight"):
                self._unmasked = ~np.isnan(weight[:])
                self.ignore_diags = int(weight.attrs.get("ignore_diags", 0))
                if (weight[:][self._unmasked] != 1).any():
                    raise self._unsuited("has balancing weights, so it is not probabilities")

    def _unsuited(self, reason: str) -> InputError:
        return InputError(f"{self.path} {reason}; use `cooler coarsen` or `cooler zoomify`")

    @contextmanager
    def _read_errors(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (OSError, LookupError, ValueError) as error:
            raise InputError(
                f"{self.path} is truncated, or is not a cooler; give a whole .cool or .mcool"
            ) from error

    def rows(self) -> Iterator[Rows]:
        """Every row, less the pixels that are NaN or in a masked bin."""
        offsets = self._row_offsets
        cuts = np.searchsorted(offsets, np.arange(_PIXELS_A_READ, offsets[-1], _PIXELS_A_READ))
        with self._read_errors(), self._clr.open() as group:
            bin2_column, value_column = group["pixels/bin2_id"], group["pixels/count"]
            for first, end in pairwise(np.unique([0, *cuts, len(self.grid)])):
                bins = np.arange(first, end, dtype=np.int32)
                run = slice(offsets[first], offsets[end])
                pixels = Pixels(
                    np.repeat(bins, np.diff(offsets[first : end + 1])),
                    bin2_column[run].astype(np.int32, copy=False),
                    value_column[run].astype(np.float32, copy=False),
                )
                yield Rows(self._usable(pixels), bins[self._unmasked[first:end]])

    def _usable(self, pixels: Pixels) -> Pixels:
        # The coarsening kernel trusts these ids as array indexes.
        if (pixels.bin2 < pixels.bin1).any() or pixels.bin2.max(initial=0) >= len(self.grid):
            raise InputError(f"{self.path} has pixels outside its upper triangle; make it again")
        usable = self._unmasked.take(pixels.bin1) & self._unmasked.take(pixels.bin2)
        usable &= ~np.isnan(pixels.values)
        if not usable.all():
            pixels = pixels.select(usable)
        if pixels.values.min(initial=0) < 0 or pixels.values.max(initial=0) > 1:
            raise self._unsuited("has values outside 0 to 1, so it is not probabilities")
        return pixels


def _finest(path: Path, root: str) -> cooler.Cooler:
    """The map at `root` in a file, or the finest of those under it."""
    roots = cooler.fileops.list_coolers(str(path))
    wanted = f"/{root.strip('/')}/".replace("//", "/")
    maps = [cooler.Cooler(f"{path}::{r}") for r in roots if f"{r}/".startswith(wanted)]
    if not roots:
        raise ValueError("no cooler in this HDF5 file")
    if not maps or len({clr.binsize for clr in maps}) < len(maps):
        choices = ", ".join(f"::{r}" for r in roots[:20])
        raise InputError(
            f"{path}::{root} does not name one map; end the path with one of {choices}"
        )
    return min(maps, key=lambda clr: clr.binsize or 0)

"""Scored pixels as a cooler, as FitHiC's table, or as BEDPE."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..genome import BinTable
from ..io.cool_writer import Columns, CoolerSpec, write_coolers
from ..io.text_writer import Cell, write_text
from ..parallel import Map
from .scores import Scored

# Each output's name ending, and about how many bytes a pixel takes in it.
BYTES_A_PIXEL = {".cool": 10, ".tsv": 100, ".tsv.gz": 35, ".bedpe": 0}

_COOL_COLUMNS = {"count": "<i4", "expected": "<f4", "neg_log10_p": "<f4", "neg_log10_q": "<f4"}
_FITHIC_COLUMNS = {
    "chr1": Cell.NAME,
    "fragmentMid1": Cell.WHOLE,
    "chr2": Cell.NAME,
    "fragmentMid2": Cell.WHOLE,
    "contactCount": Cell.WHOLE,
    "p-value": Cell.PROBABILITY,
    "q-value": Cell.PROBABILITY,
    "bias1": Cell.SCIENTIFIC,
    "bias2": Cell.SCIENTIFIC,
    "ExpCC": Cell.FIXED,
}
_BEDPE_COLUMNS = {
    **{
        f"{name}{end}": kind
        for end in "12"
        for name, kind in [("chrom", Cell.NAME), ("start", Cell.WHOLE), ("end", Cell.WHOLE)]
    },
    "count": Cell.WHOLE,
    **dict.fromkeys(["expected", "neg_log10_p", "neg_log10_q"], Cell.FIXED),
}


def write_cool(
    path: Path,
    runs: Iterable[Scored],
    bins: BinTable,
    biases: NDArray[np.float64],
    min_dist: int,
    provenance: Mapping[str, object],
    map_tasks: Map,
) -> None:
    ignore_diags = -(-min_dist // bins.binsize) if bins.binsize else 0
    spec = CoolerSpec(bins, _COOL_COLUMNS, lambda rows: 1 / biases[rows], ignore_diags)
    columns = (("/", (*run[:3], run.expected.astype(np.float32), *run[4:])) for run in runs)
    write_coolers(path, {"/": spec}, columns, provenance, map_tasks)


def write_tsv(
    path: Path,
    runs: Iterable[Scored],
    bins: BinTable,
    biases: NDArray[np.float64],
    compress: bool,
    map_tasks: Map,
) -> None:
    chroms, mids, biases = bins.table.chroms, bins.mids, np.nan_to_num(biases, nan=-1)

    def columns(run: Scored) -> Columns:
        one, two, counts, expected, p, q = run
        places = chroms[one], mids[one], chroms[two], mids[two]
        return *places, counts, p, q, biases[one], biases[two], expected

    write_text(
        path, _FITHIC_COLUMNS, list(bins.chromsizes), map(columns, runs), compress, map_tasks
    )


def write_bedpe(path: Path, runs: Iterable[Scored], bins: BinTable, map_tasks: Map) -> None:
    columns = ((*bins.intervals(run.bin1), *bins.intervals(run.bin2), *run[2:]) for run in runs)
    write_text(path, _BEDPE_COLUMNS, list(bins.chromsizes), columns, False, map_tasks)

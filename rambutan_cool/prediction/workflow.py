"""From a genome and an accessibility track to a cooler."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing

import cooler
import pandas as pd

from ..errors import InputError
from ..genome import BinGrid, parse_distance
from ..io import StrPath
from ..io._atomic import Output
from ..io.fasta import Fasta, open_fasta
from ..io.probability_map import require_space, write_pyramid
from ..io.tracks import Track, open_track
from ..models import ContactModel, load_model
from ..parallel import task_map
from ..pixels import Rows
from ..progress import with_progress
from ..pyramid import Agg, Pyramid, check_level, zoom_resolutions
from ..view import read_request
from .plan import Plan, band_diagonals, log_skipped, make_plan
from .tiles import ScoredTile, score_tiles


def predict(
    fasta: StrPath,
    dnase: StrPath,
    out: StrPath,
    *,
    model: ContactModel | StrPath,
    region: str | None = None,
    view_df: pd.DataFrame | StrPath | None = None,
    min_dist: int | str | None = None,
    max_dist: int | str | None = None,
    resolution: int | str | None = None,
    agg: Agg = "max",
    nproc: int | None = None,
    device: str = "cpu",
    force: bool = False,
    progress: bool = True,
) -> cooler.Cooler:
    """Predict contacts from sequence and accessibility, and write them as a cooler.

    Args:
        fasta: The genome: plain, gzip or bgzip.
        dnase: Fold change over control: bigWig, bedGraph or narrowPeak.
        out: The `.cool` to write, or an `.mcool` for a HiGlass pyramid.
        model: A model file, or the result of `load_model`.
        region: Where to predict, like `"chr21"` or `"chr21:30Mb-32Mb"`; by default, everywhere.
        view_df: Several regions instead, as a viewframe or the path of a BED file.
        min_dist: The shortest distance, inclusive; by default, the model's.
        max_dist: The longest distance, inclusive; by default, the model's.
        resolution: The bin size to write: a multiple of the model's, which is the default.
        agg: Whether a coarser pixel is the `"max"` or the `"mean"` of the pairs inside it.
        nproc: Cores to use; by default, all that this process may.
        device: `"cpu"`, `"cuda"` or `"cuda:N"`.
        force: Replace `out` if it exists.
        progress: Show a progress bar on stderr.

    Returns:
        The cooler written; for an `.mcool`, its finest level.

    Raises:
        InputError: A file or option cannot be used. Nothing has been written.

    Example:
        >>> clr = predict("hg19.fa", "dnase.bw", "pred.cool", model="rambutan-0025.params")
        >>> clr.matrix().fetch("chr20:30,000,000-32,000,000").shape
        (2000, 2000)
    """
    inputs = [fasta, dnase, model, view_df]
    output = Output(out, suffixes=(".cool", ".mcool"), inputs=inputs, force=force)
    request = read_request(region, view_df)
    if isinstance(model, str | os.PathLike):
        model = load_model(model)
    diagonals = band_diagonals(model, min_dist, max_dist)
    resolution = model.binsize if resolution is None else parse_distance(resolution)
    check_level(model.binsize, resolution, agg)

    with ExitStack() as stack:
        scorer = stack.enter_context(model.on_device(device))
        map_tasks = stack.enter_context(task_map(nproc))
        chroms = {chrom for chrom, _, _ in request.regions} if request else None
        genome = stack.enter_context(open_fasta(fasta, output.folder, only=chroms))
        track = stack.enter_context(open_track(dnase, genome, output.folder))
        plan = make_plan(
            genome, track, request, diagonals, binsize=model.binsize, resolution=resolution
        )
        grid = BinGrid(genome.chromsizes, model.binsize)
        levels = zoom_resolutions(grid, resolution) if output.suffix == ".mcool" else [resolution]
        pyramid = Pyramid(grid, levels, agg)
        require_space(output, pyramid, plan.pairs)
        log_skipped(plan, track)

        tiles = with_progress(
            score_tiles(genome, track, plan, scorer, map_tasks),
            lambda tile: tile.loci,
            total=plan.loci,
            unit=" loci",
            show=progress,
        )
        return write_pyramid(
            output,
            pyramid,
            _rows(stack.enter_context(closing(tiles)), genome),
            ignore_diags=diagonals.start,
            provenance=_provenance(genome, track, model, plan, agg, device),
            map_tasks=map_tasks,
        )


def _rows(tiles: Iterable[ScoredTile], genome: Fasta) -> Iterator[Rows]:
    pixels = 0
    for tile in tiles:
        pixels += tile.rows.pixels.size
        yield tile.rows
    if not pixels:
        raise InputError(
            f"{genome.path}: every pair here has a base other than A, C, G or T; "
            "choose a region outside assembly gaps, and a genome that is not hard-masked"
        )


def _provenance(
    genome: Fasta, track: Track, model: ContactModel, plan: Plan, agg: Agg, device: str
) -> dict[str, object]:
    return {
        "verb": "predict",
        "value": "probability",
        # Names, not paths: a cooler gets shared, and the user's folders need not be.
        "inputs": {"fasta": genome.path.name, "dnase": track.path.name},
        "model": dict(model.identity),
        "options": {
            "regions": [region for span in plan.spans for region in span.wanted],
            "min_dist": plan.diagonals[0] * plan.binsize,
            "max_dist": plan.diagonals[-1] * plan.binsize,
            "source_resolution": plan.binsize,
            "agg": agg,
            "device": device,
        },
        "skipped_contigs": len(plan.skipped),
    }

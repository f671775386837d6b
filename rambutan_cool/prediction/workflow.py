"""From a genome and an accessibility track to a cooler."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing

import cooler
import pandas as pd

from ..errors import InputError
from ..genome import BinGrid, describe
from ..inputs import Genome, model_tracks
from ..io import StrPath, one_or_more
from ..io._atomic import Output
from ..io._scratch import Scratch
from ..io.cool import CoolerSource
from ..io.predicted_map import require_space, write_pyramid
from ..models import ContactModel, as_model
from ..parallel import task_map
from ..pixels import Rows, Value
from ..progress import with_progress
from ..pyramid import Agg, Pyramid, choose_agg, zoom_resolutions
from ..samples import one_track
from ..significance.biases import AUTO
from ..view import read_request
from .plan import choose_target, log_skipped, make_plan
from .sources import Sources, paired
from .tiles import ScoredTile, score_tiles

logger = logging.getLogger(__name__)


def predict(
    fasta: StrPath | None = None,
    dnase: StrPath | None = None,
    out: StrPath | None = None,
    *,
    atac: StrPath | None = None,
    motifs: StrPath | None = None,
    chrom_sizes: StrPath | None = None,
    track: Mapping[str, StrPath] | Sequence[str] = (),
    reference: CoolerSource | Sequence[CoolerSource] = (),
    reference_dnase: StrPath | Sequence[StrPath | None] = (),
    clr_weight_name: str | None = AUTO,
    model: ContactModel | StrPath | None = None,
    value: Value | None = None,
    region: str | None = None,
    view_df: pd.DataFrame | StrPath | None = None,
    min_dist: int | str | None = None,
    max_dist: int | str | None = None,
    resolution: int | str | None = None,
    agg: Agg | None = None,
    nproc: int | None = None,
    device: str = "cpu",
    force: bool = False,
    progress: bool = True,
) -> cooler.Cooler:
    """Predict contacts from sequence and accessibility, and write them as a cooler.

    Args:
        fasta: The genome: plain, gzip or bgzip.
        dnase: Accessibility: bigWig, bedGraph or narrowPeak.
        out: The `.cool` to write, or an `.mcool` for a HiGlass pyramid.
        atac: The same as `dnase`, under another name.
        motifs: A stranded BED file of CTCF motifs, which can stand in for `fasta`.
        chrom_sizes: The chromosomes' lengths, without `fasta`; by default, a bigWig's own.
        track: Further tracks by name, for a model that was trained with them.
        reference: Raw Hi-C counts of one or more other samples of this genome.
        reference_dnase: Their accessibility, in the same order; None for one without.
        clr_weight_name: The references' weights, as in `fithic`.
        model: A model file, or the result of `load_model`; by default, the bundled model.
        value: `"frequency"`, `"oe"` or `"probability"`; by default, the model's first.
        region: Where to predict, like `"chr21"` or `"chr21:30Mb-32Mb"`; by default, everywhere.
        view_df: Several regions instead, as a viewframe or the path of a BED file.
        min_dist: The shortest distance, inclusive; by default, the model's.
        max_dist: The longest distance, inclusive; by default, the model's.
        resolution: The bin size to write: a multiple of the model's finest, which is the default.
        agg: How a coarser pixel is made, as in `coarsen`.
        nproc: Cores to use; by default, all that this process may.
        device: `"cpu"`, `"cuda"` or `"cuda:N"`.
        force: Replace `out` if it exists.
        progress: Show a progress bar on stderr.

    Returns:
        The cooler written; for an `.mcool`, its finest level.

    Raises:
        InputError: A file or option cannot be used. Nothing has been written.

    Example:
        >>> clr = predict("hg38.fa", "dnase.bw", "pred.cool", resolution="25kb")
        >>> clr.matrix().fetch("chr20:30,000,000-32,000,000").shape
        (80, 80)
    """
    if out is None:
        raise TypeError("predict() needs `out`, the cooler to write")
    others = paired(one_or_more(reference), one_or_more(reference_dnase))
    sources = Sources(
        fasta, motifs, chrom_sizes, one_track(dnase, atac), model_tracks(track), others
    )
    files = sources.files()
    output = Output(
        out, suffixes=(".cool", ".mcool"), inputs=[*files.values(), model, view_df], force=force
    )
    request = read_request(region, view_df)
    model = as_model(model)
    target = choose_target(model, value, resolution, min_dist, max_dist)
    agg = choose_agg(target.value, agg)

    with ExitStack() as stack:
        scorer = stack.enter_context(model.on_device(device, target.value, target.binsize))
        map_tasks = stack.enter_context(task_map(nproc))
        only = request and request.chroms
        inputs, references = sources.open(stack, model, only, clr_weight_name, output.folder)
        reader = model.reader(inputs)
        plan = make_plan(inputs, reader, request, target, has_margins=model.margin > 0)
        grid = BinGrid(inputs.genome.chromsizes, target.binsize)
        levels = [target.resolution]
        if output.suffix == ".mcool":
            levels = zoom_resolutions(grid, target.resolution)
        pyramid = Pyramid(grid, levels, agg)
        require_space(output, pyramid, plan.pairs)
        regions = [region for span in plan.spans for region in span.wanted]
        for other in references:
            if not other.check(regions):
                logger.warning("%s lacks %s, so it is not used", other.path, describe(regions))
            with closing(Scratch(output.folder, other.path)) as scratch:
                other.find_biases(regions, scratch, map_tasks)
        log_skipped(plan, inputs)

        tiles = with_progress(
            score_tiles(reader, grid, plan, scorer, map_tasks),
            lambda tile: tile.loci,
            total=plan.loci,
            unit=" loci",
            show=progress,
        )
        provenance = sources.provenance("predict", model) | {
            "value": target.value,
            "options": {
                "regions": regions,
                "min_dist": plan.diagonals[0] * plan.binsize,
                "max_dist": plan.diagonals[-1] * plan.binsize,
                "source_resolution": plan.binsize,
                "agg": agg,
                "device": device,
            },
            "skipped_contigs": len(plan.skipped),
        }
        return write_pyramid(
            output,
            pyramid,
            _rows(stack.enter_context(closing(tiles)), inputs.genome),
            ignore_diags=plan.diagonals.start,
            weight=(model.binsize / target.binsize) ** 0.5 if agg == "sum" else 1,
            provenance=provenance,
            map_tasks=map_tasks,
        )


def _rows(tiles: Iterable[ScoredTile], genome: Genome) -> Iterator[Rows]:
    pixels = 0
    for tile in tiles:
        pixels += tile.rows.pixels.size
        yield tile.rows
    if not pixels:
        raise InputError(
            f"{genome.path}: every pair here has a base other than A, C, G or T; "
            "choose a region outside assembly gaps, and a genome that is not hard-masked"
        )

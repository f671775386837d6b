"""From measured counts to p- and q-values."""

from contextlib import ExitStack, closing
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd

from ..errors import InputError
from ..genome import parse_distance
from ..io import StrPath
from ..io._atomic import Output
from ..io._scratch import Scratch
from ..io.cool import CoolerSource, split_uri
from ..io.count_map import CountMap
from ..parallel import task_map
from ..progress import progress_bar, with_progress
from ..view import locate, read_request
from . import outputs
from .biases import AUTO, BiasSource
from .fdr import UNTESTED
from .inputs import check_options, open_counts
from .method import CALIBRATED, FITHIC2
from .null import NullFitter
from .pairs import OUTSIDE, PairSpace, check_size, pair_space
from .scores import Scores, fit_passes
from .summary import FitHiCSummary
from .survey import SCRATCH_BYTES_A_PIXEL, Survey


def fithic(
    clr: CoolerSource,
    out: StrPath,
    *,
    resolution: int | str | None = None,
    fragments: StrPath | None = None,
    region: str | None = None,
    view_df: pd.DataFrame | StrPath | None = None,
    min_dist: int | str | None = 50_000,
    max_dist: int | str | None = 1_000_000,
    trans: bool = False,
    clr_weight_name: str | None = AUTO,
    bias: StrPath | None = None,
    min_bias: float = 0.5,
    max_bias: float = 2.0,
    bins: int = 100,
    passes: int = 1,
    fdr: float = 0.01,
    like_fithic2: bool = False,
    plot: StrPath | None = None,
    nproc: int | None = None,
    force: bool = False,
    progress: bool = True,
) -> FitHiCSummary:
    """Find the contacts that are more frequent than their distance and biases explain.

    Args:
        clr: Raw counts: a cooler, its path or URI, or FitHiC's contacts file.
        out: A `.cool` or `.tsv[.gz]` of every tested pixel, or a `.bedpe` of the calls.
        resolution: The level of an mcool.
        fragments: FitHiC's fragments file, which goes with its contacts file.
        region: Where to test, like `"chr21"`; by default, everywhere.
        view_df: Disjoint regions instead, as a viewframe or the path of a BED file.
        min_dist: The shortest distance, inclusive; None for no limit.
        max_dist: The longest distance, inclusive; None for no limit.
        trans: Also test the pairs between chromosomes.
        clr_weight_name: The weights' column. `"auto"` takes `weight`, `KR` or `SCALE`, or else
            balances in memory. None ignores biases.
        bias: FitHiC's bias file, instead of weights.
        min_bias: Bins with a lower bias are not tested.
        max_bias: Bins with a higher bias are not tested.
        bins: How many equal-occupancy bins the spline goes through.
        passes: How many fits; each after the first leaves out the last one's outliers.
        fdr: The false discovery rate of the calls.
        like_fithic2: Give FitHiC 2.0.8's numbers, which are not calibrated.
        plot: A `.png`, `.pdf` or `.svg` of the spline and the p-values.
        nproc: Cores to use; by default, all that this process may.
        force: Replace outputs that exist.
        progress: Show progress bars on stderr.

    Raises:
        InputError: A file or option cannot be used. Nothing has been written.

    Example:
        >>> summary = fithic("hic.mcool", "calls.bedpe", resolution=5000)
        >>> summary.calls <= summary.pixels <= summary.tests
        True
    """
    band = parse_distance(min_dist or 0), None if max_dist is None else parse_distance(max_dist)
    check_options(band, bins, passes, (min_bias, max_bias), fdr, like_fithic2)
    inputs = [split_uri(clr)[0], fragments, bias, view_df]
    output = Output(out, suffixes=tuple(outputs.BYTES_A_PIXEL), inputs=inputs, force=force)
    images = (".png", ".pdf", ".svg")
    picture = None if plot is None else Output(plot, suffixes=images, inputs=inputs, force=force)
    request = read_request(region, view_df)
    binsize = None if resolution is None else parse_distance(resolution)
    method = FITHIC2 if like_fithic2 else CALIBRATED
    if like_fithic2 and fragments is not None and clr_weight_name == AUTO:
        clr_weight_name = None  # FitHiC never balances

    with ExitStack() as stack:
        map_tasks = stack.enter_context(task_map(nproc))
        counts = stack.enter_context(open_counts(clr, fragments, binsize, output.folder, map_tasks))
        view = locate(request, counts.chromsizes, counts.name)
        space = pair_space(counts.bins, view, *band, trans)
        _check_input(counts, space, output, like_fithic2)
        bias_source = BiasSource(counts, bias, clr_weight_name)

        scratch = stack.enter_context(closing(Scratch(output.folder, counts.name)))
        runs = with_progress(
            bias_source.contacts(),
            lambda run: len(run.bin1),
            total=counts.pixel_count,
            unit=" pixels",
            show=progress,
        )
        survey = Survey(stack.enter_context(closing(runs)), space, scratch)
        _check_survey(survey, space, counts.name)
        biases = bias_source.biases(map_tasks)
        testable = (space.regions != OUTSIDE) & (min_bias <= biases) & (biases <= max_bias)
        testable &= survey.has_contacts
        if method.testable_only:
            testable &= counts.listed
            space = space.within(survey.nearest, survey.farthest)
        biases = np.where(testable, biases, np.nan)

        fitter = NullFitter(survey, space, biases, counts.listed, method, bins)
        work = (passes + 1) * (survey.cis_pixels + survey.trans_pixels)
        bar = stack.enter_context(progress_bar(work, " pixels", progress))
        null = fit_passes(fitter, survey, passes, map_tasks, bar.update)
        scores = Scores(survey, null, method.step_up, scratch, map_tasks, bar.update)
        if not len(scores.ranks):
            raise InputError(
                f"{counts.name} has no contacts between bins with a bias from {min_bias:g} to "
                f"{max_bias:g}; widen those bounds, or use a coarser resolution"
            )
        calls, lowest_call = scores.calls(fdr)
        summary = FitHiCSummary(
            tests=null.tests,
            pixels=int(scores.ranks[-1]),
            calls=calls,
            fdr=fdr,
            observed_total=scores.observed_total,
            expected_total=null.expected_total,
            min_dist=space.min_dist,
            max_dist=space.max_dist,
            biases=bias_source.name,
            tested_bins=int(testable.sum()),
            bins=int((space.regions != OUTSIDE).sum()),
        )
        provenance = {
            "verb": "fithic",
            "value": "count",
            "inputs": {"cooler": Path(counts.name).name},
            "options": {
                "regions": view if request else None,
                "trans": trans,
                "bias_bounds": [min_bias, max_bias if np.isfinite(max_bias) else None],
                "bins": bins,
                "passes": passes,
                "like_fithic2": like_fithic2,
            },
            "summary": asdict(summary),
        }

        if picture:
            from .plot import plot_fit  # matplotlib is slow to import

            plot_fit(stack.enter_context(picture.writing()), picture.suffix[1:], null, scores)
        with output.writing() as path:
            if output.suffix == ".cool":
                outputs.write_cool(
                    path,
                    scores.stream(0),
                    counts.bins,
                    biases,
                    space.min_dist,
                    provenance,
                    map_tasks,
                )
            elif output.suffix == ".bedpe":
                outputs.write_bedpe(path, scores.stream(lowest_call), counts.bins, map_tasks)
            else:  # FitHiC also lists the pixels that it did not test
                rows = scores.stream(UNTESTED if like_fithic2 else 0)
                outputs.write_tsv(
                    path, rows, counts.bins, biases, output.suffix == ".tsv.gz", map_tasks
                )
    return summary


def _check_input(counts: CountMap, space: PairSpace, output: Output, like_fithic2: bool) -> None:
    if like_fithic2 and not space.binsize:
        raise InputError(
            f"{counts.name} has unequal bins; drop --like-fithic2, which needs equal ones"
        )
    check_size(space, counts.name)
    in_view = space.regions != OUTSIDE
    pixels = counts.pixels_in_rows(
        in_view, space.max_dist // space.binsize + 1 if space.binsize and not space.trans else None
    )
    output.require_space(pixels * (SCRATCH_BYTES_A_PIXEL + outputs.BYTES_A_PIXEL[output.suffix]))


def _check_survey(survey: Survey, space: PairSpace, source: str) -> None:
    if space.trans and not survey.trans_pixels:
        raise InputError(f"{source} has no contacts between these chromosomes; drop --trans")
    if not survey.cis_pixels and not survey.trans_pixels:
        raise InputError(
            f"{source} has no contacts {space.min_dist:,} to {space.max_dist:,} bp apart in these "
            "regions; widen --min-dist and --max-dist, or use a finer resolution"
        )

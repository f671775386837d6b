"""From raw counts to a model file."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Literal

import pandas as pd

from ..errors import InputError
from ..genome import BinGrid, diagonals_between, parse_distance
from ..io import StrPath, one_or_more
from ..io._atomic import Output
from ..io._input import fingerprint
from ..io.cool import CoolerSource, resolutions, split_uri
from ..io.fasta import open_fasta
from ..io.model_file import write_model
from ..parallel import task_map, usable_cores
from ..samples import Sample, one_track, read_samples
from ..significance.biases import AUTO
from ..significance.calls import check_fdr
from ..view import read_request
from .checkpoint import Checkpoint
from .data import open_data
from .history import Training
from .options import Options
from .splits import asked_for

MAX_RESOLUTION = 100_000
MAX_DIAGONALS = 5000


def train(
    fasta: StrPath,
    out: StrPath,
    *,
    arch: Literal["rambutan"],
    hic: CoolerSource | None = None,
    dnase: StrPath | None = None,
    atac: StrPath | None = None,
    samples: StrPath | None = None,
    resolution: int | str | None = None,
    region: str | None = None,
    view_df: pd.DataFrame | StrPath | None = None,
    valid: str | Sequence[str] = (),
    test: str | Sequence[str] = (),
    min_dist: int | str | None = None,
    max_dist: int | str | None = None,
    label_fdr: float = 1e-6,
    clr_weight_name: str | None = AUTO,
    recipe: Literal["default", "paper"] = "default",
    without: str | Sequence[str] = (),
    learning_rate: float | None = None,
    max_steps: int | None = None,
    seed: int = 0,
    resume: bool = False,
    device: str = "cpu",
    nproc: int | None = None,
    force: bool = False,
    progress: bool = True,
) -> Training:
    """Train a model on measured Hi-C, and write it as one file that `predict` can run.

    Args:
        fasta: The genome: plain, gzip or bgzip.
        out: The `.safetensors` to write.
        arch: The network.
        hic: Raw counts.
        dnase: The same cell type's accessibility: bigWig, bedGraph or narrowPeak.
        atac: The same, under another name.
        samples: A sheet of several cell types, instead: columns `hic`, and `dnase` or `atac`.
        resolution: The level of `hic` to train on: a multiple of 1 kb.
        region: Where to train; by default, everywhere that is not held out.
        view_df: Several regions instead, as a viewframe or the path of a BED file.
        valid: Chromosomes or regions that decide when to stop; by default, the last tenth of the
            longest stretch. `"none"` trains for `max_steps`.
        test: Chromosomes or regions to leave unread.
        min_dist: The shortest distance, inclusive; by default, 50 kb.
        max_dist: The longest distance, inclusive; by default, 1 Mb.
        label_fdr: The false discovery rate of the Fit-Hi-C calls to learn.
        clr_weight_name: The weights of `hic`, as in `fithic`.
        recipe: `"paper"` for independent, balanced pairs and the paper's optimiser.
        without: Inputs to leave out: `"sequence"`, `"dnase"` or `"distance"`.
        learning_rate: By default, the recipe's.
        max_steps: When to stop at the latest; by default, the recipe's.
        seed: The same seed, device and `nproc` give the same model.
        resume: Go on from the checkpoint beside `out`, if there is one.
        device: `"cpu"`, `"cuda"` or `"cuda:N"`.
        nproc: Cores to use; by default, all that this process may.
        force: Replace `out`, and any checkpoint that is not resumed.
        progress: Show progress and validation figures on stderr.

    Raises:
        InputError: A file or option cannot be used, or the loss became NaN. The last good
            checkpoint stays.

    Example:
        >>> train("g.fa", "m.safetensors", arch="rambutan", hic="hic.cool", dnase="d.bw",
        ...       valid="chr21", test="chr22")
    """
    options = Options(arch, recipe, one_or_more(without), learning_rate, max_steps, seed, progress)
    check_fdr("--label-fdr", label_fdr)
    cells = _samples(hic, dnase, atac, samples)
    maps = [cell.hic for cell in cells if cell.hic is not None]
    files = [fasta, *(split_uri(m)[0] for m in maps), *(cell.accessibility for cell in cells)]
    output = Output(out, suffixes=(".safetensors",), inputs=[*files, samples, view_df], force=force)
    request = read_request(region, view_df)
    binsize, diagonals = _band(maps[0], resolution, min_dist, max_dist)

    from ..models.devices import running_on
    from .loop import as_arrays, fit, repeatable
    from .rambutan import AllPairs, PaperPairs
    from .stretches import SCRATCH_BYTES_A_BASE

    with ExitStack() as stack:
        map_tasks = stack.enter_context(task_map(nproc))
        place = stack.enter_context(running_on(device, nproc or usable_cores()))
        stack.enter_context(repeatable(place, seed))
        genome = stack.enter_context(open_fasta(fasta, output.folder))
        splits = asked_for(BinGrid(genome.chromsizes, binsize), genome.path, request, valid, test)
        settings = {
            "architecture": arch,
            "resolution": binsize,
            "min_dist": diagonals[0] * binsize,
            "max_dist": diagonals[-1] * binsize,
            "label_fdr": label_fdr,
            "recipe": recipe,
            "without": options.without,
            "seed": seed,
            "clr_weight_name": clr_weight_name,
        }
        same = settings | {"split": [splits, bool(valid)], "input": list(map(fingerprint, files))}
        checkpoint = Checkpoint(output.path, same, resume=resume, force=force)
        data = open_data(
            stack,
            genome,
            cells,
            splits,
            hold_out=not valid,
            binsize=binsize,
            diagonals=diagonals,
            label_fdr=label_fdr,
            weight_name=clr_weight_name,
            folder=output.folder,
            map_tasks=map_tasks,
        )
        bases = sum(r.length for cell in data.cells for part in cell.splits for r in part)
        output.require_space(int(bases * SCRATCH_BYTES_A_BASE))
        learner = (PaperPairs if recipe == "paper" else AllPairs)(data, genome, options, place)
        done = fit(learner, checkpoint, place, seed, progress)
        tensors, record = learner.finish()

    record |= settings | {
        "trained_on": data.splits.train,
        "validated_on": data.splits.valid,
        # Names, not paths: a model gets shared, and the user's folders need not be.
        "inputs": [Path(file).name for file in files],
        "steps": done.best_step,
    }
    with output.writing() as partial:
        write_model(partial, as_arrays(tensors), record)
    checkpoint.remove()
    return Training(output.path, pd.DataFrame(done.history), done.best_step)


def _samples(
    hic: CoolerSource | None, dnase: StrPath | None, atac: StrPath | None, sheet: StrPath | None
) -> list[Sample]:
    if sheet is not None and hic is None and dnase is None and atac is None:
        return read_samples(sheet, with_hic=True)
    if sheet is not None or hic is None:
        raise InputError("give --hic with its --dnase or --atac, or else --samples alone")
    return [Sample("", one_track(dnase, atac), hic)]


def _band(
    hic: CoolerSource,
    resolution: int | str | None,
    min_dist: int | str | None,
    max_dist: int | str | None,
) -> tuple[int, range]:
    if resolution is not None:
        binsize = parse_distance(resolution)
    elif len(sizes := resolutions(hic)) == 1:
        binsize = sizes[0]
    else:
        raise InputError(
            f"{split_uri(hic)[0]} has resolutions {', '.join(map(str, sizes))}; "
            "choose one with --resolution"
        )
    if binsize % 1000 or not 0 < binsize <= MAX_RESOLUTION:
        raise InputError(
            f"{split_uri(hic)[0]}: a model cannot have bins of {binsize:,} bp; "
            f"give a --resolution that is a multiple of 1,000, up to {MAX_RESOLUTION:,}"
        )
    nearest = parse_distance(50_000 if min_dist is None else min_dist)
    farthest = parse_distance(1_000_000 if max_dist is None else max_dist)
    diagonals = diagonals_between(nearest, farthest, binsize)
    if diagonals[-1] > MAX_DIAGONALS:
        raise InputError(f"the band is over {MAX_DIAGONALS:,} bins wide; lower --max-dist")
    return binsize, diagonals

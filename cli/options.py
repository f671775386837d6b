"""What several verbs share, declared once."""

from collections.abc import Callable
from functools import reduce
from typing import TYPE_CHECKING, Any

import click

from rambutan_cool import InputError

if TYPE_CHECKING:
    import cooler

Command = Callable[..., None]


def distance(text: str) -> int:
    """A click type for base pairs."""
    from rambutan_cool.genome import parse_distance

    try:
        return parse_distance(text)
    except InputError as error:
        raise click.BadParameter(str(error)) from error


def base_pairs(name: str, text: str, default: str | None = None) -> Callable[[Command], Command]:
    return click.option(
        name, type=distance, default=default, show_default=True, metavar="BP", help=text
    )


def file(name: str, text: str, **settings: Any) -> Callable[[Command], Command]:
    return click.option(name, type=click.Path(), help=text, **settings)


def out(what: str) -> Callable[[Command], Command]:
    return click.option("-o", "--out", required=True, type=click.Path(), help=what)


def _together(*options: Callable[[Any], Command]) -> Callable[[Command], Command]:
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


where = _together(
    click.option(
        "--region",
        metavar="REGION",
        help="Such as chr21 or chr21:30Mb-32Mb.  [default: everywhere]",
    ),
    click.option("--view", "view_df", type=click.Path(), help="BED file of regions, instead."),
)
agg = click.option(
    "--agg",
    type=click.Choice(["max", "mean"]),
    default="max",
    show_default=True,
    help="How a coarser pixel sums up the probabilities inside it.",
)
fasta = click.option(
    "--fasta", required=True, type=click.Path(), help="Genome: plain, gzip or bgzip."
)
device = click.option("--device", default="cpu", show_default=True, help="cpu, cuda or cuda:N.")
seed = click.option(
    "--seed", type=click.IntRange(min=0), default=0, metavar="N", help="Random seed.  [default: 0]"
)
weights = click.option(
    "--clr-weight-name",
    default="auto",
    show_default=True,
    metavar="NAME",
    help="Column of Hi-C weights; auto takes weight, KR or SCALE, or else balances in memory. "
    "'' ignores biases.",
)
running = _together(
    click.option(
        "-p",
        "--nproc",
        type=click.IntRange(min=1),
        metavar="N",
        help="Cores to use.  [default: all that this process may]",
    ),
    click.option("-f", "--force", is_flag=True, help="Replace the output if it exists."),
    click.option(
        "--progress/--no-progress", default=True, help="Show a progress bar.  [default: show]"
    ),
)


def report(written: "cooler.Cooler") -> None:
    pixels, binsize = written.info["nnz"], written.binsize
    click.echo(f"Wrote {written.filename}: {pixels:,} pixels at {binsize:,} bp", err=True)

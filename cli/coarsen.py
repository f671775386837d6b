from typing import Any

import click

import rambutan_cool

from . import options


@click.command(short_help="Write a predicted map at a coarser resolution.")
@click.argument("clr", metavar="COOLER")
@options.out("The .cool to write.")
@click.option(
    "-k", "--factor", type=click.IntRange(min=2), metavar="N", help="Bins to merge.  [default: 2]"
)
@click.option(
    "--resolution",
    type=options.distance,
    metavar="BP",
    help="Bin size to write, instead of --factor.",
)
@options.agg
@options.running
def coarsen(**arguments: Any) -> None:
    """Write a predicted map at a coarser resolution, keeping its mask.

    COOLER is a .cool, an .mcool (its finest level) or a URI like x.mcool::resolutions/5000.
    """
    options.report(rambutan_cool.coarsen(**arguments))

from typing import Any

import click

import rambutan_cool

from . import options


def _distances(text: str) -> list[int]:
    return [options.distance(item) for item in text.split(",")]


@click.command(short_help="Write a predicted map as an .mcool for HiGlass.")
@click.argument("clr", metavar="COOLER")
@options.out("The .mcool to write.")
@click.option(
    "-r",
    "--resolutions",
    type=_distances,
    metavar="BP,BP,...",
    help="Levels to add to the map's own.  [default: a pyramid up to the whole genome]",
)
@options.agg
@options.running
def zoomify(**arguments: Any) -> None:
    """Write a predicted map as an .mcool for HiGlass, keeping its mask at every level.

    COOLER is a .cool, an .mcool (its finest level) or a URI like x.mcool::resolutions/5000.
    """
    options.report(rambutan_cool.zoomify(**arguments))

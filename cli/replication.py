from typing import Any

import click

import rambutan_cool

from . import options


@click.command(short_help="Compare the replication timing of a map's top pairs.")
@click.argument("clr", metavar="COOLER")
@options.file("--timing", "Replication timing: bigWig or bedGraph.", required=True)
@options.out("The .tsv to write.")
@options.top_pairs
@options.running
def replication(**arguments: Any) -> None:
    """Compare, at each distance, how alike in replication timing a map's top pairs are.

    COOLER is a predicted or a measured map.

    \b
    Example:
      rambutan-cool replication pred.cool --timing rt.bedGraph --hic hic.cool --out rt.tsv
    """
    rambutan_cool.replication(**arguments)
    click.echo(f"Wrote {arguments['out']}", err=True)

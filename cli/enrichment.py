from typing import Any

import click

import rambutan_cool

from . import options


@click.command(short_help="Find the annotation labels at which a map's top pairs end.")
@click.argument("clr", metavar="COOLER")
@options.file("--annotation", "BED with a label in column 4: Segway, ChromHMM.", required=True)
@options.out("The .tsv to write.")
@options.top_pairs
@options.running
def enrichment(**arguments: Any) -> None:
    """Find how much more often than all pairs a map's top pairs end at each label.

    COOLER is a predicted or a measured map.

    \b
    Example:
      rambutan-cool enrichment pred.cool --annotation states.bed --hic hic.cool --out labels.tsv
    """
    rambutan_cool.enrichment(**arguments)
    click.echo(f"Wrote {arguments['out']}", err=True)

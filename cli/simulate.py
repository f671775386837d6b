from typing import Any

import click

import rambutan_cool

from . import options


@click.command(short_help="Write a simulated genome, with DNase and Hi-C.")
@options.out("The folder to write into.")
@click.option("--megabases", default=24, show_default=True, help="The genome's size.")
@options.base_pairs("--resolution", "Bin size of the Hi-C: a multiple of 1kb.", "1kb")
@options.seed
@options.running
def simulate(**arguments: Any) -> None:
    """Write a simulated genome, with DNase and Hi-C for two cell types, A and B.

    Motifs, domains and loops are planted, and listed in BED files. It is for tests and examples:
    a score on it says nothing of real data.
    """
    click.echo(f"Wrote {rambutan_cool.simulate(**arguments).fasta.parent}", err=True)

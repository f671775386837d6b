from typing import Any

import click

import rambutan_cool

from . import options


@click.command(short_help="Predict a contact map from a genome and a DNase track.")
@options.fasta
@click.option(
    "--dnase",
    required=True,
    type=click.Path(),
    help="DNase fold change over control: bigWig, bedGraph or narrowPeak.",
)
@click.option(
    "--model",
    required=True,
    type=click.Path(),
    help="A model from `train`, or rambutan-0025.params.",
)
@options.out("The .cool to write, or an .mcool for HiGlass.")
@options.where
@click.option(
    "--min-dist",
    type=options.distance,
    metavar="BP",
    help="Shortest distance, inclusive, such as 50kb.  [default: the model's]",
)
@click.option(
    "--max-dist",
    type=options.distance,
    metavar="BP",
    help="Longest distance, inclusive, such as 1Mb.  [default: the model's]",
)
@click.option(
    "--resolution",
    type=options.distance,
    metavar="BP",
    help="Bin size to write: a multiple of the model's.  [default: the model's]",
)
@options.device
@options.agg
@options.running
def predict(**arguments: Any) -> None:
    """Predict, for each pair of bins in a band, the probability of a significant contact.

    \b
    Example:
      rambutan-cool predict --fasta hg19.fa.gz --dnase sample.bw \\
          --model rambutan-0025.params --region chr20 --out pred.cool
    """
    options.report(rambutan_cool.predict(**arguments))

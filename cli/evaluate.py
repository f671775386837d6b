from typing import Any

import click

import rambutan_cool

from . import options


@click.command(short_help="Judge a prediction against measured Hi-C, beside baselines.")
@click.argument("clr", metavar="PREDICTION")
@options.file("--hic", "Raw counts of the same cell type.", required=True)
@options.out("The folder for the tables and plots.")
@options.file(
    "--reference",
    "Another cell type's raw counts, as a baseline; repeat for a mean.",
    multiple=True,
)
@options.file("--replicate", "Another experiment on the same cell type, as a ceiling.")
@options.file("--dnase", "An accessibility track, as a baseline.")
@options.base_pairs("--resolution", "The level of --hic.  [default: the finest that fits]")
@options.where
@options.base_pairs("--min-dist", "Shortest distance, inclusive.", "50kb")
@options.base_pairs("--max-dist", "Longest distance, inclusive.", "1Mb")
@click.option("--fdr", default=0.01, show_default=True, help="False discovery rate of the calls.")
@click.option(
    "--agg",
    type=click.Choice(["max", "mean"]),
    help="How to coarsen a finer prediction.  [default: max for our probabilities, else mean]",
)
@options.weights
@options.seed
@options.running
def evaluate(**arguments: Any) -> None:
    """Judge a predicted map against measured Hi-C, beside the baselines that it has to beat.

    PREDICTION is any cooler of scores. Regions that its model trained on are left out, unless
    --region or --view names them.

    \b
    Example:
      rambutan-cool evaluate pred.cool --hic K562.cool --reference GM12878.cool \\
          --region chr20 --out report/
    """
    click.echo(rambutan_cool.evaluate(**arguments))

from typing import Any

import click

import rambutan_cool

from . import options


@click.command(short_help="Run the bundled model on a simulated genome.")
@click.option("-o", "--out", default="demo", show_default=True, help="The folder to write into.")
@options.running
def demo(**arguments: Any) -> None:
    """Predict a map from simulated inputs, score its insulation with cooltools, and draw it.

    It needs the [cooltools] extra.
    """
    picture = rambutan_cool.demo(**arguments)
    click.echo(
        f"Wrote pred.cool and insulation.tsv, from simulated inputs. See {picture}", err=True
    )

"""A picture of the fit, and of the p-values against those of a true null."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from .fdr import from_grid
from .null import Null
from .scores import Scores


def plot_fit(path: Path, image_format: str, null: Null, scores: Scores) -> None:
    figure = Figure(figsize=(9, 4), layout="constrained")
    decay, quantiles = figure.subplots(1, 2)

    distances = null.space.class_distances
    drawn = (distances > 0) & (null.curve > 0)
    decay.plot(null.points.distance, null.points.mean_count, ".", label="equal-occupancy bins")
    decay.plot(distances[drawn], null.curve[drawn], label="spline")
    if drawn.any():
        decay.set(xscale="log", yscale="log")
    decay.set(xlabel="distance (bp)", ylabel="contacts a pair", title="Distance decay")
    decay.legend()

    shown = np.unique(np.geomspace(1, len(scores.ranks), 500).astype(int)) - 1
    uniform = np.log10(max(null.tests, 1) / scores.ranks[shown])
    quantiles.plot(uniform, from_grid(scores.ranked_points[shown]), ".", label="pixels")
    line = np.linspace(0, uniform.max())
    quantiles.plot(line, line, label="uniform")
    quantiles.set_yscale("symlog", linthresh=10)
    quantiles.set(
        xlabel="-log10 (rank / tests)", ylabel="-log10 p", title="p-values", ylim=(0, None)
    )
    quantiles.legend()
    figure.savefig(path, format=image_format, dpi=150)

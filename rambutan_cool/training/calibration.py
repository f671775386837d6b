"""From the logits of a class-weighted loss to probabilities."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special


def platt(
    logits: NDArray[np.float32],
    labels: NDArray[np.float32],
    weights: NDArray[np.float64],
    shift: float,
) -> tuple[float, float]:
    """The slope and intercept that fit `labels` best, drawn toward 1 and `shift`.

    `shift` alone undoes the class weights. The pull keeps a perfect separation finite.
    """
    start = np.array([1, shift])
    design = np.column_stack([logits, np.ones(len(logits))])

    def cost(line: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        fitted, pull = design @ line, line - start
        loss = weights @ (np.logaddexp(0, fitted) - labels * fitted) + pull @ pull / 2
        return loss, (weights * (special.expit(fitted) - labels)) @ design + pull

    # A slope that stays positive keeps the pairs' order.
    bounds = [(0.02, None), (None, None)]
    slope, intercept = optimize.minimize(cost, start, jac=True, bounds=bounds).x
    return float(slope), float(intercept)

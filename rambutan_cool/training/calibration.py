"""From a network's outputs to probabilities."""

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, special

Floats = NDArray[np.floating]


def logistic(design: Floats, labels: Floats, weights: Floats, start: Floats) -> NDArray[np.float64]:
    """The logistic regression's terms, drawn toward `start`, which keeps a separation finite.

    The first stays positive, so that the fit never reverses the network's order.
    """

    def cost(terms: Floats) -> tuple[float, Floats]:
        fitted, pull = design @ terms, terms - start
        loss = weights @ (np.logaddexp(0, fitted) - labels * fitted) + pull @ pull / 2
        return float(loss), (weights * (special.expit(fitted) - labels)) @ design + pull

    bounds = [(0.02, None)] + [(None, None)] * (len(start) - 1)
    return np.asarray(optimize.minimize(cost, start, jac=True, bounds=bounds).x)


def platt(logits: Floats, labels: Floats, weights: Floats, shift: float) -> tuple[float, float]:
    """A slope and an intercept for logits. `shift` alone would undo the class weights."""
    design = np.column_stack([logits, np.ones(len(logits))])
    slope, intercept = logistic(design, labels, weights, np.array([1, shift]))
    return float(slope), float(intercept)

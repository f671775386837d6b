"""Fit-Hi-C: which contacts are more frequent than their distance and biases explain."""

from .summary import FitHiCSummary
from .workflow import fithic

__all__ = ["FitHiCSummary", "fithic"]

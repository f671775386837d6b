"""The choices in which our default and FitHiC 2.0.8 differ. docs/fithic.md gives their effects."""

from typing import NamedTuple


class Method(NamedTuple):
    testable_only: bool
    """Fit to the pairs that can be tested, weighted by their biases; otherwise to all, alike."""
    log_spline: bool
    scale_regions: bool
    """Give each region its own depth."""
    tests_a_pair: int
    step_up: bool
    """Benjamini-Hochberg's running minimum; otherwise a running maximum."""


CALIBRATED = Method(True, True, True, tests_a_pair=1, step_up=True)
FITHIC2 = Method(False, False, False, tests_a_pair=2, step_up=False)

"""What a run of `fithic` found."""

from dataclasses import dataclass

import numpy as np

from .null import Null
from .pairs import OUTSIDE
from .scores import Scores


@dataclass(frozen=True)
class FitHiCSummary:
    tests: int
    """What the q-values correct for: every testable pair, empty ones included."""
    pixels: int
    """The tested pairs that have a contact."""
    calls: int
    """The pixels with q <= `fdr`."""
    fdr: float
    observed_total: int
    expected_total: float
    """Over all tested pairs. After one pass, a sound null expects what was observed."""
    min_dist: int
    max_dist: int
    """The band that was tested, which ends where the file's contacts do."""
    biases: str
    """Where they came from."""
    tested_bins: int
    bins: int
    """In the regions asked for."""

    def __str__(self) -> str:
        return (
            f"band      {self.min_dist:,} to {self.max_dist:,} bp\n"
            f"bins      {self.tested_bins:,} tested of {self.bins:,} (biases: {self.biases})\n"
            f"tests     {self.tests:,}, of which {self.pixels:,} have contacts\n"
            f"contacts  {self.observed_total:,} observed, {self.expected_total:,.0f} expected\n"
            f"calls     {self.calls:,} at a false discovery rate of {self.fdr:g}"
        )


def summarise(null: Null, scores: Scores, fdr: float, biases: str) -> FitHiCSummary:
    return FitHiCSummary(
        tests=null.tests,
        pixels=int(scores.ranks[-1]),
        calls=scores.calls(fdr)[0],
        fdr=fdr,
        observed_total=scores.observed_total,
        expected_total=null.expected_total,
        min_dist=null.space.min_dist,
        max_dist=null.space.max_dist,
        biases=biases,
        tested_bins=int(np.isfinite(np.fmax(null.cis_factors, null.trans_factors)).sum()),
        bins=int((null.space.regions != OUTSIDE).sum()),
    )

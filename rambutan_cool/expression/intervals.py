"""Overlaps on one line of coordinates, along which the chromosomes lie far apart.

Each answer is a difference of two running sums, so no pair of intervals is ever listed.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Positions = NDArray[np.int64]
_SPACING = 1 << 32


def on_line(chroms: pd.Series, positions: Any, chromsizes: Mapping[str, int]) -> Positions:
    numbers = chroms.map({name: at for at, name in enumerate(chromsizes)}).to_numpy(np.int64)
    return np.asarray(numbers * _SPACING + np.asarray(positions), np.int64)


class Points:
    """Positions that many tracks are asked about. In order, each search is a short step."""

    def __init__(self, positions: Positions) -> None:
        self.sorted, self._places = np.unique(positions, return_inverse=True)

    def unsorted(self, values: NDArray[Any]) -> NDArray[Any]:
        return values.take(self._places)


class IntervalSet:
    def __init__(self, starts: Positions, ends: Positions, heights: NDArray[np.float64]) -> None:
        self._starts, self._ends = np.sort(starts), np.sort(ends)
        edges = np.append(starts, ends)
        order = np.argsort(edges, kind="stable")
        self._edges = edges[order]
        depth = np.cumsum(np.where(order < len(starts), 1, -1))
        level = np.cumsum(np.append(heights, -heights)[order]) * (depth > 0)
        widths = np.diff(self._edges)
        self._covered = np.append(0, np.cumsum(widths * (depth[:-1] > 0)))
        self._signal = np.append(0, np.cumsum(widths * level[:-1]))
        self._centres = np.sort(starts + ends) // 2

    def count(self, starts: Points, ends: Points) -> NDArray[np.intp]:
        """How many intervals share a base with each window."""
        begun = ends.unsorted(np.searchsorted(self._starts, ends.sorted, "left"))
        over = starts.unsorted(np.searchsorted(self._ends, starts.sorted, "right"))
        return np.asarray(begun - over)

    def covered_before(self, points: Points) -> NDArray[np.float64]:
        return points.unsorted(np.interp(points.sorted, self._edges, self._covered))

    def signal_before(self, points: Points) -> NDArray[np.float64]:
        return points.unsorted(np.interp(points.sorted, self._edges, self._signal))

    def to_nearest(self, points: Points, part: str) -> NDArray[np.int64]:
        """The signed distance to the nearest `start`, `centre` or `end` of an interval."""
        marks = {"start": self._starts, "centre": self._centres, "end": self._ends}[part]
        after = np.searchsorted(marks, points.sorted)
        left, right = (marks.take(at, mode="clip") - points.sorted for at in (after - 1, after))
        return points.unsorted(np.where(np.abs(left) < np.abs(right), left, right))


def overlapping_pairs(
    starts: Positions, ends: Positions, other_starts: Positions, other_ends: Positions
) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The row in each set of every two intervals that share a base."""
    from bioframe.core.arrops import overlap_intervals

    one, two = overlap_intervals(starts, ends, other_starts, other_ends)
    return one, two

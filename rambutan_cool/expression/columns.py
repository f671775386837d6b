"""The two sets of features. A feature's name is its source, a colon, and what it measures."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from .intervals import IntervalSet, Points, on_line, overlapping_pairs

LOOPS = "loops:"
PROMOTER = 2500
# Windows along the strand, each edge as the row's start or end and an offset from it.
WINDOWS = {
    "upstream": (("start", -3000), ("start", -500)),
    "before_start": (("start", -500), ("start", 0)),
    "after_start": (("start", 0), ("start", 500)),
    "early": (("start", 500), ("start", 3000)),
    "body": (("start", 0), ("end", 0)),
    "late": (("end", -3000), ("end", 0)),
    "downstream": (("end", 0), ("end", 10_000)),
    "around": (("start", -300_000), ("end", 300_000)),
    "far_upstream": (("start", -30_000), ("start", -3000)),
}
Columns = dict[str, NDArray[Any]]


class Extractor:
    def __init__(
        self,
        rows: pd.DataFrame,
        loops: pd.DataFrame | None,
        chromsizes: Mapping[str, int],
        rich: bool,
    ) -> None:
        self._chromsizes, self._rich, self._rows = chromsizes, rich, len(rows)
        self._lefts, self._rights = (
            on_line(rows["chrom"], rows[s], chromsizes) for s in ("start", "end")
        )
        self._structure = {name: rows[name].to_numpy() for name in rows if name.startswith("row:")}
        self._body = Points(self._lefts), Points(self._rights)
        reverse = (rows["strand"] == "-").to_numpy()
        self._signs = np.where(reverse, -1, 1)
        self._ends = {
            "start": np.where(reverse, self._rights, self._lefts),
            "end": np.where(reverse, self._lefts, self._rights),
        }
        edges = {edge for window in WINDOWS.values() for edge in window} if rich else set()
        self._edges = {(end, by): Points(self._ends[end] + by * self._signs) for end, by in edges}
        self._anchors = None
        if loops is not None:
            self._anchors = [
                np.concatenate(
                    [on_line(loops[f"chrom{n}"], loops[f"{side}{n}"], chromsizes) for n in "12"]
                )
                for side in ("start", "end")
            ]
            # Anchor k's partner is half the list away.
            self._far = [Points(np.roll(side, len(loops))) for side in self._anchors]
            starts = self._ends["start"]
            self._at_promoter = overlapping_pairs(
                starts - PROMOTER, starts + PROMOTER, *self._anchors
            )

    def of_rows(self) -> Columns:
        """The features that need no peaks."""
        columns: Columns = {}
        if self._rich:
            columns = {"row:length": self._rights - self._lefts} | self._structure
        if self._anchors:
            loops = len(self._anchors[0]) // 2
            rows, anchors = overlapping_pairs(self._lefts, self._rights, *self._anchors)
            distinct = np.unique(rows * loops + anchors % loops)
            columns[f"{LOOPS}count"] = np.bincount(distinct // loops, minlength=self._rows)
        if self._anchors and self._rich:
            reach = (np.roll(self._anchors[0], loops) - self._anchors[0]).clip(-(10**7), 10**7)
            rows, anchors = self._at_promoter
            ahead = reach[anchors] * self._signs[rows]
            columns[f"{LOOPS}upstream"] = np.bincount(rows[ahead < 0], minlength=self._rows)
            columns[f"{LOOPS}downstream"] = np.bincount(rows[ahead >= 0], minlength=self._rows)
            columns[f"{LOOPS}longest"] = self._highest(np.abs(reach))
        return {name: values.astype(np.float32) for name, values in columns.items()}

    def _highest(self, by_anchor: NDArray[Any]) -> NDArray[np.float64]:
        """Over the loops at each row's start."""
        highest = np.zeros(self._rows)
        np.maximum.at(highest, self._at_promoter[0], by_anchor[self._at_promoter[1]].astype(float))
        return highest

    def of_peaks(self, name: str, peaks: pd.DataFrame) -> Columns:
        starts, ends = (
            on_line(peaks["chrom"], peaks[side], self._chromsizes) for side in ("start", "end")
        )
        # Ranks, so that experiments of another depth or peak caller give like features.
        found = IntervalSet(
            starts, ends, 0.2 + 0.8 * rankdata(peaks["value"].fillna(0)) / len(peaks)
        )
        columns: Columns = {"count": found.count(*self._body)}
        if self._rich:
            before = {edge: found.signal_before(points) for edge, points in self._edges.items()}
            for window, (first, last) in WINDOWS.items():
                width = np.abs(self._ends[last[0]] - self._ends[first[0]]) + last[1] - first[1]
                columns[window] = np.abs(before[last] - before[first]) / np.maximum(width, 1)
            covered = found.covered_before(self._body[1]) - found.covered_before(self._body[0])
            columns["coverage"] = covered / np.maximum(self._rights - self._lefts, 1)
            distance = found.to_nearest(self._edges["start", 0], "centre") * self._signs
            columns["nearest_kb"] = distance.clip(-(10**7), 10**7) / 1000
            # Marks of transcription begin just after a true start.
            edges = (found.to_nearest(self._edges["start", 0], side) for side in ("start", "end"))
            distance = np.where(self._signs > 0, next(edges), -next(edges))
            columns["onset_kb"] = distance.clip(-(10**7), 10**7) / 1000
        named = {f"{name}:{measure}": values for measure, values in columns.items()}
        if self._anchors and self._rich:
            signal = found.signal_before(self._far[1]) - found.signal_before(self._far[0])
            widths = np.roll(self._anchors[1] - self._anchors[0], len(signal) // 2)
            named[f"{LOOPS}far_{name}"] = self._highest(signal / np.maximum(widths, 1))
        # Trees need only the order, and half precision halves a wide table.
        return {key: np.minimum(values, 60_000).astype(np.float16) for key, values in named.items()}

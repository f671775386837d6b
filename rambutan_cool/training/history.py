"""What a run of `train` did."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd


@dataclass(frozen=True)
class Training:
    model: Path
    history: pd.DataFrame
    """A row a checkpoint: `step`, the `pairs` and `seconds` of training so far, the `loss`, and
    any validation figures."""
    best_step: int
    """The step whose weights were kept."""

    def __str__(self) -> str:
        best = self.history.set_index("step").loc[self.best_step]
        figures = best.drop(["pairs", "seconds", "loss"]).dropna().to_dict()
        kept = f"step {self.best_step:,} of {self.history['step'].max():,}"
        return f"Wrote {self.model}: {kept}" + (f", validation {shown(figures)}" if figures else "")


def shown(figures: dict[str, float]) -> str:
    return ", ".join(f"{name} {value:.4f}" for name, value in figures.items())

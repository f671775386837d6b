"""The choices of `train` that a recipe needs."""

import math
from dataclasses import dataclass

from ..errors import InputError

INPUTS = ("sequence", "dnase", "distance")


@dataclass(frozen=True)
class Options:
    arch: str
    recipe: str
    without: list[str]
    learning_rate: float | None
    max_steps: int | None
    seed: int
    progress: bool

    def __post_init__(self) -> None:
        rate = 1 if self.learning_rate is None else self.learning_rate
        for valid, message in [
            (self.arch in ("rambutan",), f"--arch is {self.arch!r}; give rambutan"),
            (
                self.recipe in ("default", "paper"),
                f"--recipe is {self.recipe!r}; give default or paper",
            ),
            (set(self.without) <= set(INPUTS), f"--without takes {', '.join(INPUTS)}"),
            (not {"sequence", "dnase"} <= set(self.without), "--without leaves no input; keep one"),
            (0 < rate < math.inf, f"--learning-rate is {rate}; give a positive number"),
            (self.max_steps is None or self.max_steps > 0, "give a --max-steps of 1 or more"),
            (self.seed >= 0, f"--seed is {self.seed}; give 0 or more"),
        ]:
            if not valid:
                raise InputError(message)

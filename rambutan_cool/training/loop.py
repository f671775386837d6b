"""The one training loop: steps, validation, stopping and checkpoints."""

import math
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from typing import Any, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from ..errors import InputError
from ..progress import progress_bar
from .checkpoint import Checkpoint
from .history import shown


class Recipe(Protocol):
    """How one kind of network learns. Its state is all in `network` and `optimizer`."""

    network: nn.Module
    optimizer: torch.optim.Optimizer
    max_steps: int
    steps_a_check: int
    patience: int
    """The checks without improvement that end the training."""

    def learning_rate(self, progress: "Progress") -> float: ...

    def loss(self, step: int, rng: np.random.Generator) -> tuple[Tensor, int]:
        """A batch's loss, and how many pairs it held."""

    def validate(self) -> dict[str, float]:
        """The first figure is the one to raise. Empty without validation regions."""

    def finish(self) -> tuple[dict[str, Tensor], dict[str, Any]]:
        """Calibrate the network, and give what a model file stores of it."""


@dataclass
class Progress:
    step: int = 0
    pairs: int = 0
    seconds: float = 0
    best_step: int = 0
    best: float = -math.inf
    stale_checks: int = 0
    history: list[dict[str, float]] = field(default_factory=list)


@contextmanager
def repeatable(device: torch.device, seed: int) -> Iterator[None]:
    """Seed torch and make its sums deterministic, and restore both afterwards."""
    on_gpu, mode = device.type == "cuda", torch.get_deterministic_debug_mode()
    with torch.random.fork_rng(devices=[device] if on_gpu else []):
        torch.manual_seed(seed)
        torch.set_deterministic_debug_mode(mode or int(on_gpu))
        try:
            yield
        finally:
            torch.set_deterministic_debug_mode(mode)


def fit(
    recipe: Recipe, checkpoint: Checkpoint, device: torch.device, seed: int, show: bool
) -> Progress:
    """Train from the checkpoint, if it was read, and leave the best weights in the network."""
    progress, best = Progress(), as_arrays(recipe.network.state_dict())
    if checkpoint.resumed:
        progress = Progress(**checkpoint.resumed.record["checkpoint"])
        best = _restore(recipe, checkpoint.resumed.arrays)
    losses = []
    with progress_bar(recipe.max_steps, " steps", show, initial=progress.step) as bar:
        while progress.step < recipe.max_steps and progress.stale_checks < recipe.patience:
            losses.append(_step(recipe, progress, device, seed))
            if not math.isfinite(losses[-1]):
                raise _diverged(progress, checkpoint)
            bar.update()
            if progress.step % recipe.steps_a_check and progress.step < recipe.max_steps:
                continue
            weights = as_arrays(recipe.network.state_dict())
            if not all(np.isfinite(array).all() for array in weights.values()):
                raise _diverged(progress, checkpoint)
            figures = recipe.validate()
            if _note(progress, float(np.mean(losses)), figures):
                best = weights
            checkpoint.save(_state(recipe, weights, best), asdict(progress))
            if show:
                line = shown({"loss": progress.history[-1]["loss"]} | figures)
                bar.write(f"step {progress.step:,}: {line}", file=bar.fp)
            losses.clear()
    recipe.network.load_state_dict(_as_tensors(best, ""))
    return progress


def _step(recipe: Recipe, progress: Progress, device: torch.device, seed: int) -> float:
    start = time.perf_counter()
    # Each step has its own stream, so that a resumed run draws what an unbroken one would.
    rng = np.random.default_rng([seed, progress.step])
    torch.manual_seed(rng.integers(1 << 62))
    for group in recipe.optimizer.param_groups:
        group["lr"] = recipe.learning_rate(progress)
    recipe.network.train()
    recipe.optimizer.zero_grad()
    mixed = device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
    with torch.autocast(device.type, torch.bfloat16, enabled=mixed):
        loss, pairs = recipe.loss(progress.step, rng)
    loss.backward()
    recipe.optimizer.step()
    value = loss.item()
    progress.step += 1
    progress.pairs += pairs
    progress.seconds += time.perf_counter() - start
    return value


def _note(progress: Progress, loss: float, figures: dict[str, float]) -> bool:
    """Add a check to the history, and say whether its weights are the best so far."""
    done = {"step": progress.step, "pairs": progress.pairs, "seconds": progress.seconds}
    progress.history.append(done | {"loss": loss} | figures)
    score = next(iter(figures.values()), progress.step)
    # A gain in the fourth decimal is worth keeping, but not worth waiting for.
    progress.stale_checks = 0 if score > progress.best + 1e-3 else progress.stale_checks + 1
    if improved := score > progress.best or not progress.best_step:
        progress.best, progress.best_step = float(np.nan_to_num(score)), progress.step
    return improved


def _diverged(progress: Progress, checkpoint: Checkpoint) -> InputError:
    kept = f"the last good checkpoint is {checkpoint.path}, and " if progress.history else ""
    return InputError(
        f"the loss or the weights became NaN by step {progress.step:,}; {kept}"
        "a lower --learning-rate may help"
    )


def as_arrays(tensors: Mapping[str, Tensor], prefix: str = "") -> dict[str, NDArray[Any]]:
    return {prefix + name: t.detach().cpu().numpy().copy() for name, t in tensors.items()}


def _as_tensors(arrays: Mapping[str, NDArray[Any]], prefix: str) -> dict[str, Tensor]:
    own = (name for name in arrays if name.startswith(prefix))
    return {name.removeprefix(prefix): torch.tensor(arrays[name]) for name in own}


def _state(
    recipe: Recipe, weights: Mapping[str, NDArray[Any]], best: Mapping[str, NDArray[Any]]
) -> dict[str, NDArray[Any]]:
    arrays = {f"last/{name}": array for name, array in weights.items()}
    arrays |= {f"best/{name}": array for name, array in best.items()}
    for number, moments in recipe.optimizer.state_dict()["state"].items():
        arrays |= as_arrays(moments, f"optimizer/{number}/")
    return arrays


def _restore(recipe: Recipe, arrays: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """Load the network and the optimizer, and return the best weights."""
    recipe.network.load_state_dict(_as_tensors(arrays, "last/"))
    numbers = {int(name.split("/")[1]) for name in arrays if name.startswith("optimizer/")}
    moments = {number: _as_tensors(arrays, f"optimizer/{number}/") for number in numbers}
    recipe.optimizer.load_state_dict(recipe.optimizer.state_dict() | {"state": moments})
    return as_arrays(_as_tensors(arrays, "best/"))

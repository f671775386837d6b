"""Contact models. Torch is imported when one is loaded, not before."""

from collections.abc import Mapping
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from ..io import StrPath
from ..io._input import damaged, input_file
from ..io.model_file import read_model
from ..io.mxnet import is_params, read_params
from ..loci import Loci

__all__ = ["ContactModel", "Scorer", "load_model"]


class Scorer(Protocol):
    """A model made ready on one device. Threads may call it at the same time."""

    def embed(self, loci: Loci) -> NDArray[np.float32]:
        """A row of features for each locus. The rows of masked loci are never used."""

    def score(self, embeddings: NDArray[np.float32], diagonals: range) -> NDArray[np.float32]:
        """The band of all but the last `diagonals[-1]` loci, which are only partners."""


class ContactModel(Protocol):
    """What `predict` needs of a model."""

    binsize: int
    min_dist: int
    max_dist: int
    identity: Mapping[str, Any]
    """Recorded in each output, to tell which model made it."""

    def on_device(self, device: str) -> AbstractContextManager[Scorer]: ...


def load_model(path: StrPath) -> ContactModel:
    """Read a model that `train` wrote, or Rambutan's released `.params`. Loading never runs code.

    Example:
        >>> model = load_model("rambutan-0025.params")
        >>> model.binsize, model.min_dist, model.max_dist
        (1000, 50000, 1000000)
    """
    path = input_file(path)
    if is_params(path):
        params = read_params(path)
        from .published import published_model

        return published_model(params, path)
    stored = read_model(path)
    from .rambutan import Rambutan

    try:
        return {"rambutan": Rambutan}[stored.record["architecture"]].from_file(stored)
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise damaged(path) from error

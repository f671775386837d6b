"""Predict Hi-C contact maps from a genome and one accessibility track."""

from importlib import import_module
from typing import TYPE_CHECKING

from ._version import __version__
from .errors import InputError

if TYPE_CHECKING:
    from .coarsening import coarsen, zoomify
    from .evaluation import Evaluation, evaluate
    from .models import ContactModel, load_model
    from .prediction import predict
    from .significance import FitHiCSummary, fithic
    from .simulation import Simulation, simulate
    from .training import Training, train

__all__ = [
    "ContactModel",
    "Evaluation",
    "FitHiCSummary",
    "InputError",
    "Simulation",
    "Training",
    "__version__",
    "coarsen",
    "evaluate",
    "fithic",
    "load_model",
    "predict",
    "simulate",
    "train",
    "zoomify",
]

# Imported on first use, so that `--help` does not wait for pandas, numba or torch.
_LAZY_MODULES = {
    "ContactModel": ".models",
    "Evaluation": ".evaluation",
    "FitHiCSummary": ".significance",
    "Simulation": ".simulation",
    "Training": ".training",
    "coarsen": ".coarsening",
    "evaluate": ".evaluation",
    "fithic": ".significance",
    "load_model": ".models",
    "predict": ".prediction",
    "simulate": ".simulation",
    "train": ".training",
    "zoomify": ".coarsening",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _LAZY_MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_LAZY_MODULES[name], __name__), name)

    def __dir__() -> list[str]:
        return __all__

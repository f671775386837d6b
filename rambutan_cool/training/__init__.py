"""The `train` verb."""

from .history import Training
from .workflow import train

__all__ = ["Training", "train"]

"""The `cell-types` verb."""

from .embedding import CellTypes
from .workflow import cell_types

__all__ = ["CellTypes", "cell_types"]

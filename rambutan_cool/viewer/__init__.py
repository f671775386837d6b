"""The `show` verb: maps and tracks in HiGlass, or as a figure."""

from .server import Viewer
from .workflow import show

__all__ = ["Viewer", "show"]

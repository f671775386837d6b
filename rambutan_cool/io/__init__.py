"""The only code that knows a file format."""

import os
from collections.abc import Sequence
from typing import TypeVar

StrPath = str | os.PathLike[str]
_Source = TypeVar("_Source")


def one_or_more(sources: _Source | Sequence[_Source]) -> list[_Source]:
    """A list, from an argument that takes one file or several."""
    return list(sources) if isinstance(sources, list | tuple) else [sources]  # type: ignore[list-item]

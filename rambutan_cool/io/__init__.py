"""The only code that knows a file format."""

import os
from typing import Any

StrPath = str | os.PathLike[str]


def one_or_more(given: object) -> list[Any]:
    """A list, from an argument that takes one thing or several."""
    return list(given) if isinstance(given, list | tuple) else [given]

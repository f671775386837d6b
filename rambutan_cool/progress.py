"""The progress bar of every long verb."""

import sys
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def with_progress(
    items: Iterable[Item], size: Callable[[Item], int], *, total: int, unit: str, show: bool
) -> Generator[Item, None, None]:
    """Pass `items` through, showing the share done and the time left on stderr."""
    seconds_between_updates = 0.2 if sys.stderr.isatty() else 5  # spare a cluster's log
    with tqdm(
        total=total,
        unit=unit,
        unit_scale=True,
        disable=not show,
        mininterval=seconds_between_updates,
    ) as bar:
        for item in items:
            yield item
            bar.update(size(item))

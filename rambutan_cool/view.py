"""Where to work: `--region` and `--view`."""

import os
from collections.abc import Mapping
from typing import NamedTuple

import pandas as pd

from .errors import InputError
from .genome import ChromNames, Region, parse_region
from .io import StrPath
from .io.tables import read_view


class Request(NamedTuple):
    """Regions as the user gave them; an end of None is the chromosome's."""

    source: str
    regions: list[tuple[str, int, int | None]]


def read_request(region: str | None, view_df: pd.DataFrame | StrPath | None) -> Request | None:
    """The regions asked for, or None for the whole genome."""
    if region is not None and view_df is not None:
        raise InputError("--region and --view both say where to work; give one")
    if region is not None:
        return Request("--region", [parse_region(region)])
    if view_df is None:
        return None
    if isinstance(view_df, str | os.PathLike):
        source, view = os.fspath(view_df), read_view(view_df)
    else:
        source, view = "view_df", view_df
    try:
        rows = view[["chrom", "start", "end"]].itertuples(index=False)
        regions = [(str(chrom), int(start), int(end)) for chrom, start, end in rows]
    except (KeyError, TypeError, ValueError):
        regions = []
    if not regions:
        raise InputError(f"{source} has no usable rows; give each a chrom, a start and an end")
    return Request(source, list(regions))


def locate(request: Request | None, chromsizes: Mapping[str, int], path: object) -> list[Region]:
    """The regions asked for, checked against the chromosomes of the file `path`."""
    if request is None:
        return [Region(chrom, 0, length) for chrom, length in chromsizes.items()]
    names = ChromNames(chromsizes, path)
    regions = []
    for name, start, end in request.regions:
        if (chrom := names.match(name)) is None:
            first = next(iter(chromsizes))
            raise InputError(
                f"{request.source}: {path} has no chromosome {name!r}; "
                f"name one that it has, such as {first} or {first}:0-2Mb"
            )
        length = chromsizes[chrom]
        region = Region(chrom, start, length if end is None else end)
        if not 0 <= region.start < region.end <= length:
            raise InputError(
                f"{request.source}: {region} is not a stretch of {chrom} in {path}; "
                f"give a start below the end, and an end of at most {length:,}"
            )
        regions.append(region)
    return regions

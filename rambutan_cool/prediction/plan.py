"""What to predict: the distances, and the stretches of the genome. All the checks are here."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from ..errors import InputError
from ..genome import BinGrid, Region, diagonals_between, parse_distance
from ..io.fasta import Fasta
from ..io.tracks import Track, has_signal
from ..models import ContactModel
from ..view import Request, locate, merged, shared

logger = logging.getLogger(__name__)


def band_diagonals(
    model: ContactModel, min_dist: int | str | None, max_dist: int | str | None
) -> range:
    """The diagonals from `min_dist` to `max_dist`, inclusive."""
    nearest = model.min_dist if min_dist is None else parse_distance(min_dist)
    farthest = model.max_dist if max_dist is None else parse_distance(max_dist)
    for distance in (nearest, farthest):
        if not model.min_dist <= distance <= model.max_dist:
            raise InputError(
                f"{model.identity['file']} never saw a distance of {distance:,} bp; keep "
                f"--min-dist and --max-dist within {model.min_dist:,} to {model.max_dist:,}"
            )
    return diagonals_between(nearest, farthest, model.binsize)


class Span(NamedTuple):
    """A stretch that no pair leaves, and the parts of it that were asked for."""

    extent: Region
    wanted: list[Region]


@dataclass(frozen=True)
class Plan:
    spans: list[Span]
    diagonals: range
    binsize: int
    skipped: list[str]
    """The contigs that were left out because the track has nothing on them."""

    def bins(self, region: Region) -> int:
        return region.bins(self.binsize)

    @property
    def loci(self) -> int:
        return sum(self.bins(span.extent) for span in self.spans)

    @property
    def pairs(self) -> int:
        """At most this many: gaps in the assembly are not known yet."""
        total = 0
        for span in self.spans:
            longest = self.bins(span.extent) - self.diagonals.start  # pixels on the first diagonal
            diagonals = min(len(self.diagonals), longest)
            in_extent = diagonals * (2 * longest - diagonals + 1) // 2
            total += min(in_extent, diagonals * sum(map(self.bins, span.wanted)))
        return total


def make_plan(
    genome: Fasta,
    track: Track,
    request: Request | None,
    diagonals: range,
    *,
    binsize: int,
    resolution: int,
) -> Plan:
    """Check the request against the inputs. Regions grow to whole bins of `resolution`."""
    regions = locate(request, genome.chromsizes, genome.path)
    kept, skipped = [], set()
    for region in regions:
        length = genome.chromsizes[region.chrom]
        if has_signal(track, region):
            kept.append(BinGrid(genome.chromsizes, resolution).grown(region))
        elif region.length == length or region.chrom not in track.chroms:
            skipped.add(region.chrom)
        else:
            raise _no_signal(track, region)
    if not kept:
        raise _no_signal(track, regions[0] if len(regions) == 1 else "any of the chromosomes")
    spans = _spans(kept, genome.chromsizes, reach=diagonals[-1] * binsize)
    spans = [span for span in spans if span.extent.length > diagonals.start * binsize]
    if not spans:
        raise InputError(
            f"{request.source if request else genome.path}: no stretch is longer than the "
            f"shortest distance, {diagonals.start * binsize:,} bp; give a longer one"
        )
    return Plan(spans, diagonals, binsize, sorted(skipped))


def log_skipped(plan: Plan, track: Track) -> None:
    if count := len(plan.skipped):
        names = ", ".join(plan.skipped[:5]) + (", ..." if count > 5 else "")
        contigs = "contig" if count == 1 else "contigs"
        logger.warning("Skipped %d %s without signal in %s: %s", count, contigs, track.path, names)


def _no_signal(track: Track, where: object) -> InputError:
    return InputError(
        f"{track.path} has no signal in {where}; leave that out, or give a track that covers it"
    )


def _spans(regions: list[Region], chromsizes: Mapping[str, int], reach: int) -> list[Span]:
    """Group regions that a pair can bridge, in the genome's order."""
    wanted = merged(regions, chromsizes)
    by_chrom = {chrom: list(parts) for chrom, parts in groupby(wanted, lambda part: part.chrom)}
    extents = merged(wanted, chromsizes, gap=reach)
    return [Span(extent, shared(by_chrom[extent.chrom], [extent])) for extent in extents]

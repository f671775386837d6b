"""The context network: from the peaks and motifs around a pair to its log observed/expected.

A band is `(rows, diagonals)`: entry `[i, d]` pairs bin `i` with bin `i + d`. Its values are
log((observed + 1) / (expected + 1)). No layer looks beyond a fixed distance or uses the statistics
of a tile, so tiles have no seams.

Each pixel is predicted as the mean of its pairs of sub-bins. Only the mean is ever supervised, but
the pairs show where in the pixel a loop lies.
"""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from .context_band import BALANCED_AT, refined, reverse_band, reverse_features
from .context_features import SUB_BINS
from .context_reference import Reference, ReferenceNetwork, reverse_reference
from .context_track import PAIR_DILATIONS, TrackNetwork


class ContextNetwork(nn.Module):
    """The mean of several track networks over both strands, corrected by any reference maps.

    Each member is trained without a different part of the genome. The reference network can then
    learn from predictions that are no better than those it will get in use.
    """

    def __init__(
        self, *, binsize: int = 25_000, diagonals: int = 81, tracks: int = 1, members: int = 5
    ) -> None:
        super().__init__()
        self.binsize, self.diagonals, self.tracks = binsize, diagonals, tracks
        self.members = nn.ModuleList(TrackNetwork(diagonals, tracks) for _ in range(members))
        self.reference = ReferenceNetwork(diagonals)
        self._track_margin = TrackNetwork.context + diagonals - 1 + 2 * sum(PAIR_DILATIONS)
        self.margin = self._track_margin + self.reference.margin + 1
        """The bins of input that a tile needs on each side of its rows."""

    def forward(
        self, features: Tensor, references: Sequence[Reference] = (), *, fine: bool = False
    ) -> Tensor:
        """The band of all but the first and last `margin` bins of `features`.

        If `fine`, it is the band of their sub-bins, out to the same distance. Its exponential
        averages to that of the coarse band.
        """
        outer, inner = self._track_margin, self.reference.margin
        if references:
            band, detail = (part[outer:-outer] for part in self._ensemble(features, self.members))
            band = self._corrected(band, features, references)
            band, detail = band[inner:-inner], detail[inner:-inner]
        else:
            reach = self.diagonals - 1  # the last rows' partners have partners of their own
            both = self._ensemble(features[inner : reach - inner], self.members)
            band, detail = (part[outer : -outer - reach] for part in both)
        return refined(band, detail[1:-1]) if fine else band[1:-1]

    def between(self, features: Tensor, lefts: range, rights: range) -> Tensor:
        """The band of the bins `lefts`, for little work; right only for partners in `rights`."""
        mirrored = [
            range(len(features) - ends.stop, len(features) - ends.start) for ends in (rights, lefts)
        ]
        forward = self._rows(features, lefts, rights)
        reverse = self._rows(reverse_features(features), *mirrored)
        diagonals = torch.arange(self.diagonals, device=features.device)
        partners = (
            torch.arange(lefts.start, lefts.stop, device=features.device)[:, None] + diagonals
        )
        return (
            forward + reverse[(rights.stop - 1 - partners).clamp(0, len(rights) - 1), diagonals]
        ) / 2

    def _rows(self, features: Tensor, lefts: range, rights: range) -> Tensor:
        # A pixel depends on its neighbours, and through `_balance` on all pixels of their bins.
        early, late = sum(PAIR_DILATIONS[:BALANCED_AT]), sum(PAIR_DILATIONS[BALANCED_AT:])
        reach, context = self.diagonals - 1, TrackNetwork.context
        first, end = lefts.start - late - reach - early, rights.stop + 2 * late + early
        seen = features[None, first - context : end + reach + context]
        kept = slice(lefts.start - late - first, lefts.stop + late - first)
        bands = [network(seen, kept)[0][0, late:-late] for network in self.members]
        return torch.stack(bands).mean(dim=0)

    def from_track(self, features: Tensor, member: int | None = None) -> Tensor:
        """The band of every bin, by all the members or by one, as if zeros lay beyond the ends."""
        members = self.members if member is None else [self.members[member]]
        return self._ensemble(features, members)[0]

    def _ensemble(self, features: Tensor, members: Iterable[nn.Module]) -> tuple[Tensor, Tensor]:
        """The mean band, and the mean detail inside its pixels."""
        context, members = TrackNetwork.context, list(members)
        strands = []
        for strand in features, reverse_features(features):
            padded = functional.pad(strand, (0, 0, 0, 0, context, context + self.diagonals - 1))
            band = features.new_zeros(len(features), self.diagonals)
            detail = band.new_zeros(*band.shape, SUB_BINS, SUB_BINS)
            for network in members:
                more_band, more_detail = network(padded[None])
                band += more_band[0]
                detail += more_detail[0]
            strands.append((band, detail))
        (band, detail), (other_band, other_detail) = strands
        band = band + reverse_band(other_band, 0)
        detail = detail + reverse_band(other_detail, 0).flip(-2, -1).mT
        return band / (2 * len(members)), detail / (2 * len(members))

    def _corrected(
        self, guess: Tensor, features: Tensor, references: Sequence[Reference]
    ) -> Tensor:
        window = slice(self._track_margin, -self._track_margin)
        guesses = [
            None if other is None else self.from_track(other)[window] for _, _, other in references
        ]
        references = [
            Reference(counts[window], expected[window], None if other is None else other[window])
            for counts, expected, other in references
        ]
        forward: Tensor = self.reference(guess, features[window], references, guesses)
        reverse = self.reference(
            reverse_band(guess, 0),
            reverse_features(features[window]),
            [reverse_reference(reference) for reference in references],
            [None if other is None else reverse_band(other, 0) for other in guesses],
        )
        return (forward + reverse_band(reverse, 0)) / 2

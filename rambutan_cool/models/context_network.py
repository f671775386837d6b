"""The context network: from the peaks and motifs around a pair to its log observed/expected.

A band is `(rows, diagonals)`: entry `[i, d]` pairs bin `i` with bin `i + d`. Its values are
log((observed + 1) / (expected + 1)). No layer looks beyond a fixed distance or uses the statistics
of a tile, so tiles have no seams.

Each pixel is predicted as the mean of its pairs of sub-bins. Only the mean is ever supervised, but
the pairs show where in the pixel a loop lies.
"""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from .context_features import SUB_BINS, TRACK_CHANNELS, channel_count, strand_swap

# Widths of 2-D convolutions are multiples of 16: with 24 channels, dilation and bfloat16,
# torch's CPU kernels return NaN gradients.
LOCUS_WIDTH = 48
PAIR_WIDTH = 32
REFERENCE_WIDTH = 16

_SUB_BIN_WIDTH = 24
_BARRIERS = 16
_SUMMARIES = 8
_ANCHOR_KINDS = 8
_BLOCK_ROWS = 64  # the many temporary pair features then stay in the cache
_DISTANCE_FEATURES = 4
_LOCUS_DILATIONS = (1, 2, 4)
_PAIR_DILATIONS = (1, 2, 4, 8)
_REFERENCE_DILATIONS = (1, 2, 4, 8, 16, 1)
_BALANCED_AT = 2  # layers
_COMPARTMENT_WINDOWS = (5, 15, 45, 135)
_REFERENCE_WINDOWS = (1, 5, 15, 45)
_CELL_TYPE_VARIANCE = 0.05  # of log observed/expected; no depth makes a reference closer than this


class Reference(NamedTuple):
    """Another sample's Hi-C, with a row for each bin of the features that it accompanies."""

    counts: Tensor
    expected: Tensor
    """The counts that distance and biases lead to. NaN, here or in `counts`, is a gap."""
    features: Tensor | None = None
    """Of that sample's own track, if there is one."""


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
        self._track_margin = TrackNetwork.context + diagonals - 1 + 2 * sum(_PAIR_DILATIONS)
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
        return _refined(band, detail[1:-1]) if fine else band[1:-1]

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
        early, late = sum(_PAIR_DILATIONS[:_BALANCED_AT]), sum(_PAIR_DILATIONS[_BALANCED_AT:])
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


class TrackNetwork(nn.Module):
    """From the features of one strand to a band."""

    context = max(_COMPARTMENT_WINDOWS) // 2 + sum(_LOCUS_DILATIONS)
    """The bins on each side of a locus that describe it."""

    def __init__(self, diagonals: int, tracks: int) -> None:
        super().__init__()
        self.diagonals, self._track_channels = diagonals, tracks * TRACK_CHANNELS
        width = LOCUS_WIDTH
        self.sub_bin = nn.Linear(channel_count(tracks), _SUB_BIN_WIDTH)
        self.bin = nn.Linear(2 * _SUB_BIN_WIDTH, width)
        self.compartment = nn.Linear(self._track_channels * len(_COMPARTMENT_WINDOWS), width)
        self.neighbours = nn.ModuleList(
            nn.Conv1d(width, width, 3, padding=step, dilation=step) for step in _LOCUS_DILATIONS
        )
        self.updates = nn.ModuleList(nn.Linear(width, width) for _ in _LOCUS_DILATIONS)
        self.ends = nn.Linear(width, 2 * PAIR_WIDTH + 4 * _BARRIERS)
        self.pair = nn.Linear(5 * _BARRIERS, PAIR_WIDTH)
        self.distance = nn.Linear(_DISTANCE_FEATURES, 2 * PAIR_WIDTH)
        self.band = _BandLayers(PAIR_WIDTH, _PAIR_DILATIONS, outputs=1 + _ANCHOR_KINDS)
        self.anchors = nn.Linear(_SUB_BIN_WIDTH, 2 * _ANCHOR_KINDS)

    def forward(self, features: Tensor, kept: slice = slice(None)) -> tuple[Tensor, Tensor]:
        """A batch of bands, and the detail: each pixel's sub-bins, left by right, up to a constant.

        The bands lack `context` rows at each end, and `diagonals - 1` more at the last. Of the
        rest, the later layers see only the rows `kept`.
        """
        parts = functional.gelu(self.sub_bin(3 * features))
        loci, reach = self._loci(features, parts), self.diagonals - 1
        rows = loci.shape[1] - reach
        step = rows if self.training else _BLOCK_ROWS
        blocks = [self._pairs(loci[:, row : row + step + reach]) for row in range(0, rows, step)]
        output = self.band(blocks[0] if len(blocks) == 1 else torch.cat(blocks, dim=1), kept)
        anchors = functional.softplus(self.anchors(parts[:, self.context : -self.context]))
        left, right = anchors.float().chunk(2, dim=-1)
        right = right.unfold(1, self.diagonals, 1)[:, kept].transpose(2, 3)
        # Distance comes last in memory, where it makes long runs.
        strengths = output[..., 1:].mT[:, :, :, None] / 2
        with torch.autocast(features.device.type, enabled=False):
            detail = left[:, :rows][:, kept] @ (right * strengths).flatten(3)
        detail = detail.unflatten(3, (SUB_BINS, self.diagonals))
        band = output[..., 0] + detail.clamp(-30, 30).exp().mean(dim=(2, 3)).log()
        return band, detail.permute(0, 1, 4, 2, 3)

    def _loci(self, features: Tensor, parts: Tensor) -> Tensor:
        tilt = 0.4 * (parts[:, :, 0] - parts[:, :, 4]) + 0.2 * (parts[:, :, 1] - parts[:, :, 3])
        loci: Tensor = self.bin(torch.cat([parts.mean(dim=2), tilt], dim=-1))
        peaks = features[..., : self._track_channels].mean(dim=2)
        loci = loci + self.compartment(_log_means(peaks, _COMPARTMENT_WINDOWS))
        for neighbours, update in zip(self.neighbours, self.updates, strict=True):
            seen = functional.gelu(neighbours(functional.layer_norm(loci, [LOCUS_WIDTH]).mT).mT)
            loci = loci + update(functional.dropout(seen, 0.2, self.training))
        loci = functional.layer_norm(loci[:, self.context : -self.context], [LOCUS_WIDTH])
        return functional.dropout(loci, 0.1, self.training)

    def _pairs(self, loci: Tensor) -> Tensor:
        diagonals = self.diagonals
        left, right, query, key, barrier, filling = self.ends(loci).split(
            [PAIR_WIDTH] * 2 + [_BARRIERS] * 4, dim=-1
        )
        # Barriers start at many strengths, so that each fades over a different distance.
        strengths = torch.linspace(-4, -1, _BARRIERS, device=loci.device)
        barrier = functional.softplus(2 * barrier + strengths)
        barriers = _right(barrier, diagonals)
        between = barriers.cumsum(dim=2) - (barriers + _left(barrier, diagonals)) / 2
        passage = torch.exp(-between).to(left.dtype)
        lengths = torch.arange(1, diagonals + 1, device=loci.device)[:, None]
        filling = (_right(filling, diagonals).cumsum(dim=2) / lengths).to(left.dtype)
        query, key = _left(query, diagonals), _right(key, diagonals)
        match = query * key
        both = torch.cat([passage, filling, match, match * passage, (query - key).abs()], dim=-1)
        pairs: Tensor = _left(left, diagonals) + _right(right, diagonals) + self.pair(both)
        gain, offset = self.distance(_distances(diagonals, loci.device)).chunk(2, dim=-1)
        return torch.addcmul(offset, pairs, 1 + gain)


class ReferenceNetwork(nn.Module):
    """Decides, pixel by pixel, how far to move from the track's band toward the references."""

    def __init__(self, diagonals: int) -> None:
        super().__init__()
        self.diagonals = diagonals
        self.margin = diagonals - 1 + 2 * sum(_REFERENCE_DILATIONS) + max(_REFERENCE_WINDOWS) // 2
        width = REFERENCE_WIDTH
        self.pixel = nn.Linear(8, width)
        self.distance = nn.Linear(_DISTANCE_FEATURES, width)
        self.locus = nn.Linear(4 * len(_REFERENCE_WINDOWS), width)
        self.ends = nn.Linear(width, 2 * width + 2 * _SUMMARIES)
        self.match = nn.Linear(_SUMMARIES, width)
        self.band = _BandLayers(width, _REFERENCE_DILATIONS, outputs=3)
        with torch.no_grad():  # start as a plain blend
            self.band.output.weight *= 0.1
            self.band.output.bias.copy_(torch.tensor([1.0, 0.6, 0.0]))

    def forward(
        self,
        guess: Tensor,
        features: Tensor,
        references: Sequence[Reference],
        guesses: Sequence[Tensor | None],
    ) -> Tensor:
        """One strand of one band. `guess` is from the track, and `guesses` from the references'.

        The features start at the band's first row, and may go on past its last.
        """
        counts = torch.stack([reference.counts for reference in references])
        expected = torch.stack([reference.expected for reference in references])
        gaps = ~(counts + expected).isfinite()
        counts, expected = counts.masked_fill(gaps, 0), expected.masked_fill(gaps, 0)
        theirs = torch.stack([guess if other is None else other for other in guesses])
        tracked = guess.new_tensor([other is not None for other in guesses])[:, None, None]

        # A reference varies about this cell type by 1 / expected from counting, and a constant.
        noise_share = 1 / (1 + _CELL_TYPE_VARIANCE * expected)
        precisions = expected * noise_share
        precision = precisions.sum(dim=0)
        known = precision > 0
        weights = precisions / (precision + 1e-9)
        # Measured against its own prediction, a shallow reference fades to that and not to 0.
        surprise = (weights * torch.log((counts + 1) / (expected * theirs.exp() + 1))).sum(dim=0)
        change = (weights * (guess - theirs)).sum(dim=0)
        step = surprise - change
        pixels = [
            2 * guess,
            2 * (guess + step) * known,
            3 * change,
            2 * surprise,
            known.to(guess.dtype),
            2 - 2 / (1 + _CELL_TYPE_VARIANCE * precision),
            2 * (weights.square() * noise_share).sum(dim=0).sqrt(),
            (weights * tracked).sum(dim=0),
        ]
        hidden = self.pixel(torch.stack(pixels, dim=-1))
        hidden = hidden + self.distance(_distances(self.diagonals, guess.device))
        shares = self.band(hidden + self._accessibility(features, references, len(guess)))[0]
        corrected: Tensor = guess + shares[..., 0] * step + shares[..., 1] * change + shares[..., 2]
        return torch.where(known, corrected, guess)

    def _accessibility(
        self, features: Tensor, references: Sequence[Reference], rows: int
    ) -> Tensor:
        """How open both ends are, here and in the references, which shows compartment switches."""
        others = [features if other is None else other for _, _, other in references]
        own, *theirs = (each[..., 1:3].mean(dim=1) for each in (features, *others))
        peaks = torch.cat([own, torch.stack(theirs).mean(dim=0)], dim=-1)
        peaks = functional.pad(peaks, (0, 0, 0, rows + self.diagonals - 1 - len(peaks)))
        loci = functional.gelu(self.locus(_log_means(peaks[None], _REFERENCE_WINDOWS)))
        left, right, query, key = self.ends(loci).split(
            [REFERENCE_WIDTH] * 2 + [_SUMMARIES] * 2, dim=-1
        )
        match: Tensor = self.match(_left(query, self.diagonals) * _right(key, self.diagonals))
        return _left(left, self.diagonals) + _right(right, self.diagonals) + match


class _BandLayers(nn.Module):
    """Residual convolutions over `(batch, rows, diagonals, channels)`."""

    def __init__(self, width: int, dilations: Sequence[int], outputs: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(
            nn.Conv2d(width, width, 3, padding=step, dilation=step) for step in dilations
        )
        self.summary = nn.Linear(width, _SUMMARIES)
        self.balance = nn.Linear(2 * _SUMMARIES, 2 * width)
        self.output = nn.Linear(width, outputs)

    def forward(self, band: Tensor, kept: slice = slice(None)) -> Tensor:
        for depth, layer in enumerate(self.layers):
            if depth == _BALANCED_AT:
                band = self._balance(band, kept).add_(band[:, kept])
            update = layer(functional.gelu(band).permute(0, 3, 1, 2))
            band = update.add_(band.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)
        output: Tensor = self.output(functional.gelu(band))
        return output.float() / 2

    def _balance(self, band: Tensor, kept: slice) -> Tensor:
        """Tell each pixel about its row and column: in a balanced map, their sums are fixed."""
        batch, rows, diagonals, _ = band.shape
        bins = rows + diagonals - 1
        summary = functional.gelu(self.summary(band))
        row_means = functional.pad(summary.mean(dim=2), (0, 0, 0, diagonals - 1))
        # Read back with lines one shorter, each diagonal moves along by its own number.
        skewed = functional.pad(summary.transpose(1, 2), (0, 0, 0, diagonals)).flatten(1, 2)
        sums = skewed[:, : diagonals * bins].view(batch, diagonals, bins, -1).sum(dim=1)
        columns = torch.arange(bins, device=band.device)[:, None]
        pixels = torch.minimum(columns + 1, bins - columns).clamp(max=diagonals)
        left, right = self.balance(torch.cat([row_means, sums / pixels], dim=-1)).chunk(2, dim=-1)
        return _left(left, diagonals)[:, kept] + _right(right, diagonals)[:, kept]


def reverse_features(features: Tensor) -> Tensor:
    """The features of the reverse complement."""
    return features.flip(-3, -2)[..., strand_swap(features.shape[-1])]


def reverse_band(band: Tensor, fill: float = torch.nan) -> Tensor:
    """The band of the reverse complement. Pairs that reach past the last bin become `fill`."""
    diagonals = torch.arange(band.shape[1], device=band.device)
    lefts = torch.arange(len(band) - 1, -1, -1, device=band.device)[:, None] - diagonals
    mirrored = band[lefts.clamp(min=0), diagonals]
    mirrored[lefts < 0] = fill
    return mirrored


def reverse_reference(reference: Reference) -> Reference:
    counts, expected, features = reference
    features = None if features is None else reverse_features(features)
    return Reference(reverse_band(counts), reverse_band(expected), features)


def _refined(band: Tensor, detail: Tensor) -> Tensor:
    """The band of sub-bins. `band` has a row more than `detail` at each end, to slope toward."""
    rows, diagonals = detail.shape[:2]
    # Below the diagonal lies the mirror image of the pixel above it; the far edge is level.
    own = band[1:-1]
    up = torch.cat([band[:-2, 1:], own[:, -1:]], dim=1)
    down = torch.cat([own[:, 1:2], band[2:, :-1]], dim=1)
    back = torch.cat([band[:-2, 1:2], own[:, :-1]], dim=1)
    ahead = torch.cat([own[:, 1:], own[:, -1:]], dim=1)
    offsets = (torch.arange(SUB_BINS, device=band.device) - SUB_BINS // 2) / SUB_BINS

    def slope(before: Tensor, after: Tensor) -> Tensor:
        toward = torch.where(offsets < 0, before[..., None], after[..., None])
        return (toward - own[..., None]) * offsets.abs()

    detail = detail + slope(up, down)[..., None] + slope(back, ahead)[..., None, :]
    level = own - detail.logsumexp(dim=(2, 3)) + 2 * math.log(SUB_BINS)
    lines = (detail + level[..., None, None]).transpose(1, 2).flatten(2)
    width = (diagonals - 1) * SUB_BINS + 1
    sub_rows = [lines[:, part, part : part + width] for part in range(SUB_BINS)]
    return torch.stack(sub_rows, dim=1).reshape(rows * SUB_BINS, width)


def _left(loci: Tensor, diagonals: int) -> Tensor:
    """Each pair's left end, from `(batch, bins, channels)`."""
    return loci[:, : loci.shape[1] - diagonals + 1, None]


def _right(loci: Tensor, diagonals: int) -> Tensor:
    return loci.unfold(1, diagonals, 1).mT


def _log_means(values: Tensor, windows: Sequence[int]) -> Tensor:
    means = [functional.avg_pool1d(values.mT, window, 1, window // 2) for window in windows]
    return torch.log(torch.cat(means, dim=1).mT + 0.02) / 2 + 1


def _distances(diagonals: int, device: torch.device) -> Tensor:
    bins = torch.arange(diagonals, device=device)
    log = torch.log1p(bins) / 2.2 - 1
    return torch.stack([log, log**2, 2 * bins / diagonals - 1, torch.exp(-bins / 2)], dim=1)

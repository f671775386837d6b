"""Write simulated 5 kb Hi-C with biases and a few loops, for timing only.

Usage: simulate_hic.py STEM MILLION_PIXELS [--text]

Every pixel is 50 kb to 1 Mb apart, so all are tested. `--text` also writes FitHiC's three inputs.
"""

import sys
from collections.abc import Iterator

import bioframe
import cooler
import numpy as np
import pandas as pd
from isal import igzip

BINSIZE, CHROM_BINS, PIXELS_A_CHROM = 5000, 14_500, 2_500_000
DIAGONALS = np.arange(10, 201)


def pixels(biases: np.ndarray, rng: np.random.Generator) -> Iterator[pd.DataFrame]:
    rows, partners = np.mgrid[:CHROM_BINS, DIAGONALS[0] : DIAGONALS[-1] + 1]
    inside = rows + partners < CHROM_BINS
    rows, diagonals = rows[inside], partners[inside]
    for first in range(0, len(biases), CHROM_BINS):
        bin1, bin2 = first + rows, first + rows + diagonals
        loops = np.where(rng.random(len(rows)) < 0.01, 5, 1)
        counts = rng.poisson(400 / diagonals * biases[bin1] * biases[bin2] * loops)
        yield pd.DataFrame({"bin1_id": bin1, "bin2_id": bin2, "count": counts})[counts > 0]


def main(stem: str, million_pixels: float, text: bool) -> None:
    rng = np.random.default_rng(0)
    chroms = round(million_pixels * 1e6 / PIXELS_A_CHROM)
    sizes = pd.Series({f"chr{n + 1}": CHROM_BINS * BINSIZE for n in range(chroms)})
    bins = bioframe.binnify(sizes, BINSIZE)
    biases = np.exp(rng.uniform(-0.5, 0.5, len(bins)))
    biases /= biases.mean()
    checks = dict.fromkeys(["boundscheck", "dupcheck", "triucheck"], False)
    cooler.create_cooler(
        f"{stem}.cool", bins.assign(weight=1 / biases), pixels(biases, rng), ordered=True, **checks
    )
    if not text:
        return
    bins = bins.assign(mid=bins["start"] + BINSIZE // 2, bias=biases, zero=0, one=1)
    as_text = {"sep": "\t", "header": False, "index": False}
    bins[["chrom", "zero", "mid", "one", "one"]].to_csv(f"{stem}.fragments.gz", **as_text)
    bins[["chrom", "mid", "bias"]].to_csv(f"{stem}.bias.gz", **as_text)
    clr = cooler.Cooler(f"{stem}.cool")
    with igzip.open(f"{stem}.contacts.gz", "wt", compresslevel=1) as file:
        for chrom in clr.chromnames:
            table = clr.pixels(join=True).fetch(chrom)
            table[["start1", "start2"]] += BINSIZE // 2
            table[["chrom1", "start1", "chrom2", "start2", "count"]].to_csv(file, **as_text)


if __name__ == "__main__":
    main(sys.argv[1], float(sys.argv[2]), "--text" in sys.argv)

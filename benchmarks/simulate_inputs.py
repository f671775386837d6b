"""Write a random genome (gzip, no index) and a dense fold-change bigWig, for timing only.

Usage: simulate_inputs.py STEM MEGABASES CHROMOSOMES
"""

import sys

import numpy as np
import pyBigWig
from isal import igzip

LINE, STEP, BLOCK = 50, 25, 1_000_000


def main(stem: str, megabases: int, chromosomes: int) -> None:
    rng = np.random.default_rng(0)
    blocks = megabases // chromosomes
    names = [f"chr{number + 1}" for number in range(chromosomes)]
    track = pyBigWig.open(f"{stem}.bw", "w")
    track.addHeader([(name, blocks * BLOCK) for name in names])
    lines = np.full((BLOCK // LINE, LINE + 1), ord("\n"), np.uint8)
    letters = np.frombuffer(b"ACGT", np.uint8)
    with igzip.open(f"{stem}.fa.gz", "wb", compresslevel=1) as fasta:
        for name in names:
            fasta.write(f">{name}\n".encode())
            for block in range(blocks):
                lines[:, :LINE] = letters[rng.integers(4, size=(len(lines), LINE), dtype=np.uint8)]
                fasta.write(lines.tobytes())
                values = np.exp(rng.normal(0, 0.8, BLOCK // STEP)).round(1)
                track.addEntries(name, block * BLOCK, values=values, span=STEP, step=STEP)
    track.close()


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]))

"""Train the Rambutan network on simulated 1 kb data: the default, the paper's way, and ablations.

Usage: train.py [--genome]

`--genome` instead measures the memory that a human-size genome takes, and needs 12 GB of disk.
"""

import sys
import tempfile
import time
from pathlib import Path

from measure import cli, cost_cells, print_header, print_row

PAPER_STEPS = 80


def inputs(folder: Path) -> dict[str, object]:
    files = {"fasta": "genome.fa", "hic": "A.hic.cool", "dnase": "A.dnase.bw"}
    paths = {option: folder / name for option, name in files.items()}
    return paths | {"arch": "rambutan", "valid": "chr2", "test": "chr3"}


def memory(folder: Path) -> None:
    print_header("simulated genome, 100 steps", "wall s", "CPU s", "peak MB")
    for megabases in (300, 3000):
        cli("simulate", out=folder, megabases=megabases)
        cost = cli("train", **inputs(folder), out=folder / "m.safetensors", max_steps=100)
        print_row(f"{megabases:,} Mb", *cost_cells(cost))


def accuracy(folder: Path) -> None:
    import numpy as np
    import pandas as pd
    from sklearn.metrics import roc_auc_score

    import rambutan_cool

    quiet = {"force": True, "progress": False}
    toy = rambutan_cool.simulate(folder, **quiet)
    peaks, motifs = (
        pd.read_table(path, header=None, index_col=0).loc["chr3", 1].to_numpy() // 1000
        for path in (toy.peaks["A"], toy.motifs)
    )
    is_loop = np.outer(*[np.isin(peaks, motifs)] * 2)
    model = folder / "m.safetensors"
    rambutan_cool.train(**inputs(folder), out=model, max_steps=1, **quiet)  # numba compiles once

    print_header("run", "wall s", "pairs a second", "AUROC, open pairs", "AUPR, all pairs")
    histories = {}
    for name, options in {
        "default": {},
        "sequence only": {"without": "dnase"},
        "DNase only": {"without": "sequence"},
        "the paper's recipe": {"recipe": "paper", "max_steps": PAPER_STEPS},
    }.items():
        start = time.perf_counter()
        history = rambutan_cool.train(**inputs(folder), out=model, **options, **quiet).history
        wall, histories[name] = time.perf_counter() - start, history
        clr = rambutan_cool.predict(
            toy.fasta, toy.dnase["A"], folder / "p.cool", model=model, region="chr3", **quiet
        )
        scores = clr.matrix().fetch("chr3")[np.ix_(peaks, peaks)]
        judged = rambutan_cool.evaluate(clr, toy.hic["A"], folder / "report", fdr=1e-6, **quiet)
        print_row(
            name,
            f"{wall:.0f}",
            f"{history['pairs'].iloc[-1] / history['seconds'].iloc[-1]:,.0f}",
            f"{roc_auc_score(is_loop[scores > 0], scores[scores > 0]):.3f}",
            f"{judged.metrics['aupr'].iloc[0]:.3f}",
        )
    target = histories["the paper's recipe"]["auroc"].max()
    print(f"\nSeconds of training to the paper's recipe's best validation AUROC, {target:.5f}:")
    for name in ("default", "the paper's recipe"):
        print(f"{name}: {histories[name].query('auroc >= @target')['seconds'].min():.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        (memory if "--genome" in sys.argv else accuracy)(Path(temporary))

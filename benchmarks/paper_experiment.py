"""The Rambutan paper's experiment, on hg19 chr20 at 25 kb.

Usage: paper_experiment.py [DEVICE]

Each model trains on 0-20 Mb of one cell type, is validated on 21-26 Mb, and is judged on 30-42 Mb
of both against Fit-Hi-C calls at 1% FDR. A cell is AUROC / AUPR / AUROC within distance.
"""

import sys
import tempfile
from collections import defaultdict
from itertools import product
from pathlib import Path

import cooler
import numpy as np
import pandas as pd
import pyBigWig
import pyfaidx
from measure import CHR20, DATA, print_header, print_row
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rambutan_cool

CELLS, BINSIZE = ("GM12878", "K562"), 25_000
TRAIN, VALID, TEST = (0, 20_000_000), (21_000_000, 26_000_000), (30_000_000, 42_000_000)
MAX_STEPS = 200  # each of the 800 training bins is then seen about eight times
NETWORKS = {
    "network": (),
    "sequence only": "dnase",
    "DNase only": "sequence",
    "no distance": "distance",
}
CLASSIFIERS = {
    "logistic regression": lambda: make_pipeline(
        StandardScaler(), LogisticRegression(max_iter=999)
    ),
    "random forest": lambda: RandomForestClassifier(200, min_samples_leaf=5, random_state=0),
}
BASELINES = {"distance": "distance", "reference": "the other cell type's map, copied"}
QUIET = {"force": True, "progress": False}


def region(span: tuple[int, int]) -> str:
    return f"chr20:{span[0]}-{span[1]}"


def hic(cell: str) -> Path:
    return DATA / f"hg19/hic/{cell}.25kb.cool"


def dnase(cell: str) -> Path:
    return DATA / f"hg19/dnase/{cell}.dnase_peaks.bw"


def pair_features(cell: str, span: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Both bins' numbers on chr20; and their dinucleotides, DNase levels and log distance."""
    with pyfaidx.Fasta(CHR20["fasta"]) as genome, pyBigWig.open(str(dnase(cell))) as track:
        letters = np.frombuffer(str(genome["chr20"][slice(*span)]).encode(), "u1")
        signal = np.nan_to_num(track.values("chr20", *span, numpy=True)).reshape(-1, BINSIZE)
    letters = letters.reshape(-1, BINSIZE)
    columns = [
        ((letters[:, :-1] == a) & (letters[:, 1:] == b)).mean(axis=1)
        for a, b in product(b"ACGT", repeat=2)
    ]
    columns += [np.log1p((signal > np.exp(level)).sum(axis=1)) for level in range(7)]
    by_bin = np.column_stack(columns)
    offsets = np.arange(len(by_bin)) - np.arange(len(by_bin))[:, None]
    one, two = np.nonzero((offsets >= 2) & (offsets <= 40))
    features = np.column_stack([by_bin[one], by_bin[two], np.log(two - one)])
    return one + span[0] // BINSIZE, two + span[0] // BINSIZE, features


def training_pairs(cell: str, folder: Path) -> tuple[np.ndarray, np.ndarray]:
    rambutan_cool.fithic(hic(cell), folder / "calls.cool", region=region(TRAIN), **QUIET)
    calls = cooler.Cooler(str(folder / "calls.cool"))
    q = calls.matrix(field="neg_log10_q", balance=False).fetch("chr20")
    tested = calls.bins().fetch("chr20")["weight"].notna().to_numpy()
    one, two, features = pair_features(cell, TRAIN)
    kept = tested[one] & tested[two]
    return features[kept], q[one, two][kept] >= 6


def main(folder: Path, device: str) -> None:
    table: dict[str, dict[tuple[str, str], str]] = defaultdict(dict)
    model, guess = folder / "m.safetensors", folder / "p.cool"

    def judge(name: str, source: str, target: str) -> None:
        (other,) = set(CELLS) - {target}
        result = rambutan_cool.evaluate(
            guess,
            hic(target),
            folder / "report",
            reference=hic(other),
            region=region(TEST),
            **QUIET,
        )
        figures = result.metrics.set_index("predictor")[["auroc", "aupr", "auroc_by_distance"]]
        for predictor, row in ({"prediction": name} | BASELINES).items():
            table[row][source, target] = " / ".join(f"{x:.2f}" for x in figures.loc[predictor])

    for source in CELLS:
        for name, without in NETWORKS.items():
            rambutan_cool.train(
                model, arch="rambutan", fasta=CHR20["fasta"], hic=hic(source), dnase=dnase(source),
                region=region(TRAIN), valid=region(VALID), test=region(TEST), without=without,
                max_steps=MAX_STEPS, device=device, **QUIET,
            )  # fmt: skip
            for target in CELLS:
                where = {"model": model, "region": region(TEST), "device": device}
                rambutan_cool.predict(CHR20["fasta"], dnase(target), guess, **where, **QUIET)
                judge(name, source, target)
        for name, make in CLASSIFIERS.items():
            classifier = make().fit(*training_pairs(source, folder))
            for target in CELLS:
                one, two, features = pair_features(target, TEST)
                scores = classifier.predict_proba(features)[:, 1]
                bins = cooler.binnify(
                    cooler.Cooler(str(hic(target))).chromsizes[["chr20"]], BINSIZE
                )
                pixels = pd.DataFrame({"bin1_id": one, "bin2_id": two, "count": scores})
                cooler.create_cooler(str(guess), bins, pixels, dtypes={"count": "f4"})
                judge(name, source, target)

    pairs = sorted(product(CELLS, CELLS), key=lambda pair: pair[0] != pair[1])
    print_header("", *(f"{source} to {target}" for source, target in pairs))
    for name in [*NETWORKS, *CLASSIFIERS, *BASELINES.values()]:
        print_row(name, *(table[name][pair] for pair in pairs))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), sys.argv[1] if sys.argv[1:] else "cpu")

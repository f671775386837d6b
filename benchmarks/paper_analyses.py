"""The Rambutan paper's analyses on GM12878 chr20:0-42 Mb: predicted, measured and DNase alone."""

import tempfile
from pathlib import Path

import bioframe
import cooler
import numpy as np
import pandas as pd
import pyBigWig
from measure import CHR20, DATA, print_header, print_row

import rambutan_cool

ANNOT, HIC = DATA / "hg19/annot", DATA / "hg19/hic/GM12878.25kb.cool"
TIMING, STATES = (
    ANNOT / "LCL.replication_timing.25kb.bedGraph.gz",
    ANNOT / "GM12878.chromhmm25.bed.gz",
)
MARKS = {
    mark: ANNOT / f"GM12878.{mark}.broadPeak.gz" for mark in ("H3K36me3", "H3K27me3", "H3K9me3")
}
COMMON = {"region": "chr20:0-42Mb", "force": True, "progress": False}
BINSIZE, BINS = 25_000, 1680


def dnase_map(path: Path) -> Path:
    """A pair scores the product of its bins' log signals."""
    with pyBigWig.open(str(CHR20["dnase"])) as track:
        signal = np.nan_to_num(track.values("chr20", 0, BINS * BINSIZE, numpy=True))
    levels = 0.1 + np.log1p(signal.reshape(BINS, BINSIZE).mean(axis=1))
    one, two = np.nonzero(np.triu(np.tril(np.ones((BINS, BINS)), 80)))
    bins = bioframe.binnify(cooler.Cooler(str(HIC)).chromsizes[["chr20"]], BINSIZE)
    pixels = pd.DataFrame({"bin1_id": one, "bin2_id": two, "count": levels[one] * levels[two]})
    cooler.create_cooler(str(path), bins, pixels, dtypes={"count": "f4"})
    return path


def main(folder: Path) -> None:
    out, rows = folder / "table.tsv", {}
    maps = {
        "predicted frequency": {"resolution": BINSIZE},
        "predicted probability": {"value": "probability"},
    }
    maps = {
        name: rambutan_cool.predict(**CHR20, out=folder / f"{at}.cool", **options, **COMMON)
        for at, (name, options) in enumerate(maps.items())
    }
    maps |= {"DNase alone": dnase_map(folder / "d.cool"), "measured": HIC}
    measured = {
        shape: rambutan_cool.insulation(HIC, out, shape=shape, **COMMON).table.iloc[:, 5]
        for shape in ("diamond", "square")
    }
    for name, clr in maps.items():
        row = rows[name] = {}
        for shape, scores in measured.items():
            found = rambutan_cool.insulation(
                clr, out, shape=shape, track={"t": TIMING} | MARKS, **COMMON
            )
            row[f"{shape} score against the measured one (Pearson)"] = found.table.iloc[:, 5].corr(
                scores
            )
        figures = found.correlations.set_index("track")
        row["square score against replication timing (Pearson)"] = figures["pearson"]["t"]
        row |= {f"square score against {m} (Spearman)": figures["spearman"][m] for m in MARKS}
        timing = rambutan_cool.replication(clr, TIMING, out, hic=HIC, **COMMON).query(
            "distance >= 5e5"
        )
        means = {
            s: np.average(timing[f"difference_{s}"], weights=timing[f"pairs_{s}"])
            for s in ("top", "calls", "all")
        }
        row["timing difference of top pairs, 0.5 to 1 Mb apart"] = means["top"]
        labels = rambutan_cool.enrichment(clr, STATES, out, hic=HIC, **COMMON)
        row["label enrichment against the calls' (Pearson)"] = labels.iloc[:, 2].corr(
            labels.iloc[:, 3]
        )
    print_header("", *rows)
    for measure, values in pd.DataFrame(rows).iterrows():
        print_row(measure, *(f"{value:.2f}" for value in values))
    print(f"\nTiming difference: calls {means['calls']:.2f}, all pairs {means['all']:.2f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

"""Time `insulation` beside cooltools, and `cell-types` beside `predict`."""

import tempfile
from pathlib import Path

from measure import BIN, CHR20, DATA, MODEL, api, cli, cost_cells, print_header, print_row, run

FAMILIES, CELL_TYPES = 5, 53


def insulation(folder: Path) -> None:
    guess, view = folder / "p.cool", folder / "view.bed"
    cli("predict", **CHR20, model=MODEL, out=guess)
    view.write_text("chr20\t32000000\t42000000\tregion\n")
    ours = {"out": folder / "ours.tsv", "window": 200_000}
    cli("insulation", guess, **ours, region="chr20:0-2Mb")  # numba compiles once
    theirs = run(
        BIN / "cooltools", "insulation", guess, 200_000, "--view", view, "-o", folder / "c.tsv"
    )
    print_header("insulation at 1 kb", "wall s", "CPU s", "peak MB", "x cooltools, by CPU")
    print_row("cooltools, 10 Mb", *cost_cells(theirs), 1)
    ten = ours | {"region": "chr20:32Mb-42Mb"}
    for name, megabases, cost in [
        ("chr20", 63, cli("insulation", guess, **ours)),
        ("10 Mb, Python", 10, api("insulation", guess, **ten)),
        ("10 Mb", 10, cli("insulation", guess, **ten)),
    ]:
        print_row(name, *cost_cells(cost), f"{theirs.cpu / 10 * megabases / cost.cpu:.0f}")

    import pandas as pd

    one, two = (pd.read_table(folder / name).iloc[:, 5] for name in ("ours.tsv", "c.tsv"))
    print(f"Largest difference: {(one - two).abs().max():.1e}")
    print(f"The same bins are NaN: {one.isna().equals(two.isna())}")


def simulated_sheet(folder: Path, count: int) -> Path:
    """Real chr20 peaks with simulated heights: a family's own, and then a member's."""
    import numpy as np
    import pandas as pd

    peaks = pd.read_table(DATA / "hg19/dnase/GM12878.dnase.narrowPeak.gz", header=None)
    peaks, rng = peaks[peaks[0] == "chr20"], np.random.default_rng(0)
    families = peaks[6].to_numpy() * rng.lognormal(0, 1, (FAMILIES, len(peaks)))
    rows = []
    for number in range(count):
        heights = families[number % FAMILIES] * rng.lognormal(0, 0.5, len(peaks))
        track = peaks[[0, 1, 2]].assign(height=heights)
        track.to_csv(folder / f"{number}.bg", sep="\t", header=False, index=False)
        rows.append(f"type {number}\t{number}.bg\tfamily {number % FAMILIES}\n")
    (folder / "sheet.tsv").write_text("name\tdnase\tgroup\n" + "".join(rows))
    return folder / "sheet.tsv"


def cell_types(folder: Path) -> None:
    sheet, common = simulated_sheet(folder, 10), {"fasta": CHR20["fasta"], "model": MODEL}
    cli("cell-types", sheet, **common, out=folder / "types", region="chr20:1Mb-3Mb")
    one = cli("predict", **common, dnase=folder / "0.bg", out=folder / "p.cool")
    ten = cli("cell-types", sheet, **common, out=folder / "types")
    print_header("the paper's network on chr20", "wall s", "CPU s", "peak MB", "x one, by CPU")
    print_row("predict, one cell type", *cost_cells(one), 1)
    print_row("cell-types, ten", *cost_cells(ten), f"{ten.cpu / one.cpu:.1f}")

    import numpy as np
    import pandas as pd
    from scipy.cluster.hierarchy import fcluster, linkage
    from scipy.spatial.distance import squareform
    from sklearn.metrics import adjusted_rand_score

    sheet, out = simulated_sheet(folder, CELL_TYPES), folder / "types"
    cost = cli("cell-types", sheet, fasta=CHR20["fasta"], region="chr20:0-25Mb", out=out)
    distances, places = (
        pd.read_table(out / f"{name}.tsv", index_col=0) for name in ("distances", "tsne")
    )
    families = np.arange(CELL_TYPES) % FAMILIES
    clusters = fcluster(linkage(squareform(distances), "average"), FAMILIES, "maxclust")
    nearest = np.linalg.norm(places.to_numpy()[:, None] - places.to_numpy(), axis=2).argsort()[:, 1]
    rand_index = adjusted_rand_score(families, clusters)
    print(
        f"{CELL_TYPES} simulated cell types, bundled model, 25 Mb: {cost.wall:.0f} s, "
        f"{cost.peak_mb:.0f} MB; adjusted Rand index {rand_index:.2f}; "
        f"{(families[nearest] == families).sum()} lie nearest their own family in the t-SNE"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        insulation(Path(temporary))
        cell_types(Path(temporary))

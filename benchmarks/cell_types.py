"""`cell-types` beside `predict`, and on 53 simulated cell types."""

import tempfile
from pathlib import Path

from measure import CHR20, DATA, MODEL, cli, cost_cells, print_header, print_row

FAMILIES, CELL_TYPES = 5, 53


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
        cell_types(Path(temporary))

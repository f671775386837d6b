"""Time `predict` with the bundled model beside C.Origami's network.

Usage: context.py FOLDER_WITH_CORIGAMI
"""

import sys
import tempfile
from pathlib import Path

from measure import CHR20, DATA, HERE, Cost, api, cli, cost_cells, print_header, print_row, run

CHR20_MB, WINDOW_MB = 63.03, 2.097


def main(corigami: str, folder: Path) -> None:
    window = float(run(sys.executable, HERE / "corigami_baseline.py", corigami).stdout)
    print(f"C.Origami: {window:.1f} CPU-seconds a window, {WINDOW_MB / window:.2f} Mb a CPU-second")
    chr20 = CHR20 | {"out": folder / "pred.cool"}
    reference = {
        "reference": DATA / "hg19/hic/K562.25kb.cool",
        "reference_dnase": DATA / "hg19/dnase/K562.dnase_peaks.bw",
    }
    small = chr20 | {"region": "chr20:30Mb-33Mb"}
    cli("predict", **small | reference)  # numba compiles once
    print_header("run", "wall s", "CPU s", "peak MB", "x C.Origami")

    def report(name: str, megabases: float, cost: Cost) -> None:
        print_row(name, *cost_cells(cost), f"{megabases / cost.cpu / (WINDOW_MB / window):.0f}")

    report("chr20", CHR20_MB, cli("predict", **chr20, repeats=3))
    report("chr20, Python", CHR20_MB, api("predict", **chr20))
    report("chr20 at 25 kb", CHR20_MB, cli("predict", **chr20, resolution="25kb"))
    report("chr20, a reference with its track", CHR20_MB, cli("predict", **chr20 | reference))
    report("3 Mb of chr20", 3, cli("predict", **small))
    cli("simulate", out=folder, megabases=630, resolution="100kb")
    large = chr20 | {"fasta": folder / "genome.fa", "dnase": folder / "A.dnase.bw"}
    report("simulated 630 Mb", 630, cli("predict", **large))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))

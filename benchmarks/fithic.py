"""Time `fithic` beside FitHiC 2.0.8.

Usage: fithic.py PATH_OF_FITHIC
"""

import sys
import tempfile
from pathlib import Path

from measure import DATA, HERE, Cost, api, cli, cost_cells, pixels, print_header, print_row, run


def main(peer: str, folder: Path) -> None:
    usual, large = folder / "usual", folder / "large"
    run(sys.executable, HERE / "simulate_hic.py", usual, 22.5, "--text")
    run(sys.executable, HERE / "simulate_hic.py", large, 225)
    contacts, fragments, bias, cool = (
        f"{usual}.{name}" for name in ("contacts.gz", "fragments.gz", "bias.gz", "cool")
    )
    real = DATA / "hg19/hic/K562.25kb.cool"
    for ending in ("cool", "tsv"):  # numba compiles once
        cli("fithic", cool, region="chr1", out=folder / f"warm.{ending}")

    print_header("run", "wall s", "CPU s", "peak MB", "M pixels", "x FitHiC")
    files = ["-i", contacts, "-f", fragments, "-t", bias, "-o", folder / "peer"]
    baseline = run(peer, *files, "-r", 5000, "-L", 50_000, "-U", 1_000_000)

    def report(name: str, cost: Cost, source: object = cool) -> None:
        size = pixels(Path(str(source)))
        ratio = size / cost.cpu / (pixels(Path(cool)) / baseline.cpu)
        print_row(name, *cost_cells(cost), f"{size / 1e6:.1f}", f"{ratio:.0f}")

    report("FitHiC 2.0.8", baseline)
    for ending in (".cool", ".bedpe", ".tsv.gz"):
        report(f"to {ending}", cli("fithic", cool, out=folder / f"out{ending}", repeats=3))
    out = folder / "out.cool"
    report("to .cool, Python", api("fithic", cool, out=out))
    text = {"fragments": fragments, "bias": bias, "out": folder / "out.tsv.gz"}
    report("FitHiC's text to .tsv.gz", cli("fithic", contacts, "--like-fithic2", **text))
    for ending in (".cool", ".bedpe"):
        cost = cli("fithic", f"{large}.cool", out=folder / f"out{ending}")
        report(f"ten times larger, to {ending}", cost, f"{large}.cool")
    for name, timer in [("", cli), (", Python", api)]:
        cost = timer("fithic", real, max_dist="5Mb", out=out)
        report(f"real K562 at 25 kb, to .cool{name}", cost, real)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))

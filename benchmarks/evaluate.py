"""Time `evaluate`, with every baseline, on one simulated chromosome at 5 kb."""

import tempfile
from pathlib import Path

from measure import MODEL, api, cli, cost_cells, print_header, print_row


def main(folder: Path) -> None:
    print_header("run", "wall s", "CPU s", "peak MB")
    for megabases in (6, 60, 600):
        cli("simulate", out=folder, megabases=megabases * 3 // 2, resolution=5000)
        guess, dnase = folder / "p.cool", folder / "A.dnase.bw"
        where = {"model": MODEL, "region": "chr1"}
        cli("predict", fasta=folder / "genome.fa", dnase=dnase, out=guess, resolution=5000, **where)
        truth, other = folder / "A.hic.cool", folder / "B.hic.cool"
        options = {"hic": truth, "reference": other, "replicate": other, "dnase": dnase}
        options |= {"region": "chr1", "out": folder / "report"}
        if megabases == 6:
            cli("evaluate", guess, **options)  # numba compiles once
        print_row(f"{megabases} Mb", *cost_cells(cli("evaluate", guess, **options)))
        if megabases < 600:
            print_row(f"{megabases} Mb, Python", *cost_cells(api("evaluate", guess, **options)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

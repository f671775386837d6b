"""Time `predict` on a GPU beside the same machine's CPUs, and compare their maps."""

import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
from measure import CHR20, HERE, MODEL, api, cli, cost_cells, print_header, print_row, run


def main(folder: Path) -> None:
    chr20 = CHR20 | {"model": MODEL, "region": "chr20"}
    run(sys.executable, HERE / "simulate_genome.py", folder)
    genome = {"fasta": folder / "genome.fa.gz", "dnase": folder / "dnase.bw"}
    genome |= {"model": MODEL, "resolution": 5000}
    outs = {device: folder / f"{device}.cool" for device in ("cpu", "cuda")}
    cli("predict", **chr20, resolution=5000, out=folder / "warm.cool")  # numba compiles once

    print_header("run", "wall s", "CPU s", "peak MB")
    for device, out in outs.items():
        for name, timer in [("chr20", cli), ("chr20, Python", api)]:
            cost = timer("predict", **chr20, device=device, out=out)
            print_row(f"{name}, {device}", *cost_cells(cost))
        cost = cli("predict", **genome, device=device, out=folder / "genome.cool")
        print_row(f"simulated 3.1 Gb at 5 kb, {device}", *cost_cells(cost))
    with h5py.File(outs["cpu"]) as cpu, h5py.File(outs["cuda"]) as cuda:
        differences = np.abs(cpu["pixels/count"][:] - cuda["pixels/count"][:])
    share = np.count_nonzero(differences) / len(differences)
    print(f"\nOn chr20, {share:.2%} of pixels differ, by at most {differences.max():.1e}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

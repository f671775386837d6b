"""Time `coarsen` and `zoomify` beside cooler's, which is told to take the maximum too."""

import tempfile
from pathlib import Path

import h5py
from measure import BIN, CHR20, MODEL, api, cli, cost_cells, print_header, print_row, run

MAXIMUM = ["--field", "count:dtype=float32,agg=max", "--nproc", 2]


def main(folder: Path) -> None:
    print_header("run", "wall s", "CPU s", "peak MB", "x cooler, by wall", "x cooler, by CPU")
    source, coarse, pyramid = folder / "in.cool", folder / "out.cool", folder / "out.mcool"
    for region in ("chr20:0-6.3Mb", "chr20"):
        cli("predict", **CHR20, model=MODEL, region=region, out=source)
        cli("zoomify", source, out=pyramid)  # numba compiles once
        with h5py.File(pyramid) as file:
            levels = ",".join(file["resolutions"])
        for verb, ours, theirs in [
            ("coarsen", {"factor": 5, "out": coarse}, ["-k", 5, "-o", coarse]),
            ("zoomify", {"out": pyramid}, ["-r", levels, "-o", pyramid]),
        ]:
            peer = run(BIN / "cooler", verb, source, *theirs, *MAXIMUM)
            print_row(f"{region}, cooler {verb}", *cost_cells(peer), 1, 1)
            for name, timer in [(verb, cli), (f"{verb}, Python", api)]:
                cost = timer(verb, source, **ours, nproc=2)
                ratios = f"{peer.wall / cost.wall:.1f}", f"{peer.cpu / cost.cpu:.1f}"
                print_row(f"{region}, {name}", *cost_cells(cost), *ratios)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))

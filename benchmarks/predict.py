"""Time `predict` beside the original network in MXNet.

Usage: predict.py PYTHON_WITH_MXNET
"""

import os
import sys
import tempfile
from pathlib import Path

from measure import (
    BIN,
    CHR20,
    DATA,
    HERE,
    MODEL,
    Cost,
    api,
    cli,
    cost_cells,
    pixels,
    print_header,
    print_row,
    run,
    simulate,
)

ROUNDS = 9


def main(mxnet_python: str, folder: Path) -> None:
    # One thread is MXNet's best per CPU-second, and its BLAS must be free to pick its kernels.
    env = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS")}
    env |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    baseline = float(run(mxnet_python, HERE / "mxnet_baseline.py", MODEL.parent, env=env).stdout)
    print(f"MXNet: {baseline:,.0f} pairs a CPU-second")
    print(f"--help: {run(BIN / 'rambutan-cool', '--help', repeats=5).wall:.2f} s")

    out = folder / "pred.cool"
    common = {"model": MODEL, "out": out}
    chr20 = common | CHR20 | {"region": "chr20"}
    small = chr20 | {"region": "chr20:34Mb-36Mb"}
    peaks = DATA / "hg19/dnase/K562.dnase.narrowPeak.gz"
    cli("predict", **small | {"dnase": peaks, "out": folder / "warm.mcool"})  # numba compiles once

    print_header("run", "wall s", "CPU s", "peak MB", "M pairs", "x MXNet", "bytes a pixel")

    def report(name: str, cost: Cost, pairs: int | None = None) -> None:
        size = "" if pairs else f"{out.stat().st_size / pixels(out):.2f}"
        pairs = pairs or pixels(out)
        ratio = pairs / cost.cpu / baseline
        print_row(name, *cost_cells(cost), f"{pairs / 1e6:.1f}", f"{ratio:,.0f}", size)

    # In turns, since a shared machine's speed drifts by the minute.
    rounds = [[cli("predict", **chr20, nproc=nproc) for nproc in (1, 2)] for _ in range(ROUNDS)]
    for name, costs in zip(("one core", "two cores"), zip(*rounds, strict=True), strict=True):
        report(f"chr20, {name}", sorted(costs)[ROUNDS // 2])
    pairs = pixels(out)
    report("chr20, Python", api("predict", **chr20))
    report("chr20, K562 narrowPeak", cli("predict", **chr20 | {"dnase": peaks}))
    report("chr20 to .mcool", cli("predict", **chr20 | {"out": folder / "pred.mcool"}), pairs)
    report("chr20 at 5 kb", cli("predict", **chr20, resolution=5000), pairs)
    report("2 Mb of chr20", cli("predict", **small, repeats=3))
    report("2 Mb of chr20, Python", api("predict", **small))
    for megabases, chromosomes in [(63, 1), (630, 3)]:
        inputs = simulate(folder, megabases, chromosomes)
        report(f"simulated {megabases} Mb", cli("predict", **common | inputs))
    gains = sorted(one.wall / two.wall for one, two in rounds)
    print(f"\nTwo cores: {gains[ROUNDS // 2]:.2f}x one ({gains[0]:.2f} to {gains[-1]:.2f})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(sys.argv[1], Path(temporary))

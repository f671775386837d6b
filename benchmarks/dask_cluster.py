"""Time `--scheduler` on this machine's own cores, which shows what Dask costs beside threads.

Usage: dask_cluster.py
"""

import sys
import tempfile
from pathlib import Path

from distributed import LocalCluster
from measure import HERE, cli, print_header, print_row, run
from verbs import MEGABASES, calls

ROWS = "predict", "predict, the paper's network", "cell-types, four", "fithic"


def main(folder: Path) -> None:
    run(sys.executable, HERE / "verb_inputs.py", folder, MEGABASES[-1])
    jobs = calls(folder, MEGABASES[-1])

    def seconds(name: str, **where: str) -> float:
        inputs, options = jobs[name]
        return cli(name.split(",")[0], *inputs, **options | where, repeats=3).wall

    alone = {name: seconds(name) for name in ROWS}  # first: a cluster changes our environment
    print_header("verb", "threads, s", "Dask, s", "ratio")
    with LocalCluster(threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        for name, threads in alone.items():
            dask = seconds(name, scheduler=cluster.scheduler_address)
            print_row(name, f"{threads:.1f}", f"{dask:.1f}", f"{dask / threads:.1f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary) / "inputs")

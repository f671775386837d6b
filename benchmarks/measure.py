"""Timing whole processes, shared by the benchmarks."""

import os
import platform
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import h5py

HERE = Path(__file__).parent
BIN = Path(sys.executable).parent
DATA = Path(os.environ.get("RAMBUTAN_COOL_DATA", HERE.resolve().parents[1] / "shared" / "data"))
MODEL = DATA / "published_model/rambutan-0025.params"
CHR20 = {"fasta": DATA / "hg19/chr20.fa.gz", "dnase": DATA / "hg19/dnase/GM12878.dnase_peaks.bw"}


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak_mb: float
    stdout: str


def run(*command: object, repeats: int = 1, env: dict[str, str] | None = None) -> Cost:
    """The run of median wall time. Keep this process small: a child inherits its peak memory."""
    costs = []
    for _ in range(repeats):
        start = time.perf_counter()
        with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, env=env) as process:
            assert process.stdout
            stdout = process.stdout.read().decode()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit(f"failed: {command}")
        wall, cpu = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
        costs.append(Cost(wall, cpu, usage.ru_maxrss * 1024 / 1e6, stdout))
    return sorted(costs)[repeats // 2]


def cli(verb: str, *inputs: object, repeats: int = 1, **options: object) -> Cost:
    flags = [f"--{name.replace('_', '-')}={value}" for name, value in options.items()]
    command = [BIN / "rambutan-cool", verb, *inputs, *flags, "--force", "--no-progress"]
    return run(*command, repeats=repeats)


def api(verb: str, *inputs: object, **options: object) -> Cost:
    """A second call in one Python session, so without the imports."""
    plain = {name: str(v) if isinstance(v, Path) else v for name, v in options.items()}
    script = f"""
import time, rambutan_cool
for _ in range(2):
    wall, cpu = time.perf_counter(), time.process_time()
    rambutan_cool.{verb}(*{list(map(str, inputs))!r}, **{plain!r}, force=True, progress=False)
print(time.perf_counter() - wall, time.process_time() - cpu)
"""
    cost = run(sys.executable, "-c", script)
    wall, cpu = map(float, cost.stdout.split())
    return cost._replace(wall=wall, cpu=cpu)


def simulate(folder: Path, megabases: int, chromosomes: int) -> dict[str, Path]:
    stem = folder / f"simulated{megabases}"
    run(sys.executable, HERE / "simulate_inputs.py", stem, megabases, chromosomes)
    return {"fasta": stem.with_suffix(".fa.gz"), "dnase": stem.with_suffix(".bw")}


def pixels(path: Path) -> int:
    with h5py.File(path) as file:
        return int(file.attrs["nnz"])


def print_row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def print_header(*cells: str) -> None:
    print(f"\n{len(os.sched_getaffinity(0))} cores, {platform.machine()}\n")
    print_row(*cells)
    print_row(*["---"] * len(cells))


def cost_cells(cost: Cost) -> list[str]:
    return [f"{cost.wall:.2f}", f"{cost.cpu:.2f}", f"{cost.peak_mb:.0f}"]

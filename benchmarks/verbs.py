"""Time every verb, by command and in Python, on two simulated genomes and beside its peer.

Usage: verbs.py PEERS_ENVIRONMENT [START_OF_A_ROW'S_NAME ...]
"""

import os
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path

import h5py
from measure import BIN, CHR20, HERE, MODEL, Call, api, cli, pixels, print_header, print_row, run

MEGABASES = 25, 250
CORIGAMI_MEGABASES = 2.097


def calls(folder: Path, megabases: int) -> dict[str, Call]:
    """By the row's name, which starts with the verb."""
    pred, hic, out = folder / "pred.cool", folder / "A.hic.cool", folder / "out"
    sample = {"fasta": folder / "genome.fa", "dnase": folder / "A.dnase.bw"}
    baselines = {"hic": hic, "reference": folder / "B.hic.cool", "dnase": sample["dnase"]}
    training = sample | {"hic": hic, "out": out / "m.safetensors"}
    features = {"annotation": folder / "genes.txt", "chrom_sizes": folder / "chrom.sizes"}
    features |= {"peaks": folder / "peaks", "loops": folder / "A.loops.bedpe", "task": "verified"}
    table, trees = out / "f.parquet", out / "trees"
    out.mkdir(exist_ok=True)
    return {
        "predict": ([], sample | {"out": out / "p.cool"}),
        "predict, with a reference": ([], sample | {"reference": hic, "out": out / "p.cool"}),
        "predict, the paper's network": ([], sample | {"model": MODEL, "out": out / "paper.cool"}),
        "variants, one in 2.5 Mb": ([folder / "edits.bed"], sample | {"out": out / "v.tsv"}),
        "explain": (["chr1:5Mb", "chr1:5.4Mb"], sample | {"out": out / "why"}),
        "cell-types, four": (
            [folder / "samples.tsv"],
            {"fasta": sample["fasta"], "out": out / "t"},
        ),
        "fithic": ([hic], {"out": out / "f.cool"}),
        "fithic, to FitHiC's text": ([hic], {"out": out / "f.tsv.gz"}),
        "train, 5 steps at 25 kb": (
            [],
            training | {"hic": folder / "25kb/A.hic.cool", "max_steps": 5},
        ),
        "train, the paper's network, 50 steps": (
            [],
            training | {"arch": "rambutan", "max_steps": 50},
        ),
        "evaluate": ([pred], baselines | {"out": out / "report"}),
        "report": ([pred], baselines | {"out": out / "report.html"}),
        "insulation": ([pred], {"out": out / "i.tsv"}),
        "replication": ([pred], {"timing": sample["dnase"], "hic": hic, "out": out / "r.tsv"}),
        "enrichment": (
            [pred],
            {"annotation": folder / "labels.bed", "hic": hic, "out": out / "e.tsv"},
        ),
        "coarsen": ([pred], {"factor": 5, "out": out / "c.cool"}),
        "zoomify": ([pred], {"out": out / "z.mcool"}),
        "show, 3 Mb as a figure": ([pred], {"region": "chr1:1Mb-4Mb", "out": out / "s.png"}),
        "show, a view config": ([pred], {"track": f"a={sample['dnase']}", "out": out / "s.json"}),
        "expression features": ([], features | {"out": table}),
        "expression train": ([table], {"out": trees}),
        "expression predict": ([table], {"model": trees, "out": out / "p.tsv"}),
        "expression evaluate": ([table], {"test": "chr3", "out": out / "judged"}),
        "simulate": ([], {"megabases": megabases, "resolution": 5000, "out": out / "toy"}),
        "demo": ([], {"out": out / "demo"}),
    }


def peers(
    environment: Path, folder: Path, megabases: int
) -> dict[str, tuple[str, Callable[[], float]]]:
    """What gives the CPU seconds of the same job. It runs after ours."""
    pred, out = folder / "pred.cool", folder / "out"
    summed = ["--field", "count:dtype=float32", "--nproc", len(os.sched_getaffinity(0))]
    text = ["-i", folder / "contacts.gz", "-f", folder / "fragments.gz", "-t", folder / "bias.gz"]
    band = ["-r", 5000, "-L", 50_000, "-U", 1_000_000]

    @cache
    def fithic() -> float:
        return run(environment / "bin/fithic", *text, *band, "-o", out / "fithic").cpu

    def zoomify() -> float:
        with h5py.File(out / "z.mcool") as file:
            levels = ",".join(file["resolutions"])
        return run(
            BIN / "cooler", "zoomify", pred, "-r", levels, "-o", out / "c.mcool", *summed
        ).cpu

    def command(*words: object) -> Callable[[], float]:
        return lambda: run(BIN / words[0], *words[1:]).cpu

    return {
        "predict": ("C.Origami", lambda: corigami(environment) * megabases),
        "predict, with a reference": ("C.Origami", lambda: corigami(environment) * megabases),
        "predict, the paper's network": (
            "MXNet",
            lambda: pixels(out / "paper.cool") / mxnet(environment),
        ),
        "fithic": ("FitHiC", fithic),
        "fithic, to FitHiC's text": ("FitHiC", fithic),
        "insulation": (
            "cooltools",
            command("cooltools", "insulation", pred, 200_000, "-o", out / "c.tsv"),
        ),
        "coarsen": (
            "cooler",
            command("cooler", "coarsen", pred, "-k", 5, "-o", out / "k.cool", *summed),
        ),
        "zoomify": ("cooler", zoomify),
        "show, 3 Mb as a figure": (
            "cooler",
            command("cooler", "show", pred, "chr1:1M-4M", "-b", "-o", out / "c.png"),
        ),
    }


@cache
def corigami(environment: Path) -> float:
    """CPU seconds a megabase."""
    script = HERE / "corigami_baseline.py"
    return float(run(sys.executable, script, environment / "corigami").stdout) / CORIGAMI_MEGABASES


@cache
def mxnet(environment: Path) -> float:
    """Pairs a CPU-second."""
    # One thread is MXNet's best per CPU-second, and its BLAS must be free to pick its kernels.
    env = {name: value for name, value in os.environ.items() if not name.startswith("OPENBLAS")}
    env |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    script = HERE / "mxnet_baseline.py"
    return float(run(environment / "bin/python", script, MODEL.parent, env=env).stdout)


def main(root: Path, environment: Path, wanted: tuple[str, ...]) -> None:
    folders = {megabases: root / str(megabases) for megabases in MEGABASES}
    for megabases, folder in folders.items():
        if not folder.exists():
            run(sys.executable, HERE / "verb_inputs.py", folder, megabases)
    jobs = [calls(folder, megabases) for megabases, folder in folders.items()]
    rivals = [peers(environment, folder, megabases) for megabases, folder in folders.items()]
    print_header("verb", "command, s", "Python, s", "CPU, s", "peak MB", "x the peer, by CPU")
    for name in (name for name in jobs[0] if name.startswith(wanted)):
        verb, python, commands, ratios = name.split(",")[0], [], [], []
        for job, rival in zip(jobs, rivals, strict=True):
            inputs, options = job[name]
            python.append(api(verb, *inputs, warm_up=jobs[0][name], **options))  # numba compiles
            commands.append(cli(verb, *inputs, **options))
            if name in rival:
                ratio = rival[name][1]() / commands[-1].cpu
                ratios.append(f"{ratio:,.0f}" if ratio >= 10 else f"{ratio:.1f}")
        print_row(
            name,
            " / ".join(f"{cost.wall:.1f}" for cost in commands),
            " / ".join(f"{cost.wall:.2f}" for cost in python),
            " / ".join(f"{cost.cpu:.1f}" for cost in commands),
            " / ".join(f"{cost.peak_mb:,.0f}" for cost in commands),
            f"{' / '.join(ratios)} ({rivals[0][name][0]})" if ratios else "",
        )
    if "predict".startswith(wanted):
        cost = cli("predict", **CHR20, out=root / "chr20.cool", repeats=3)
        print(f"\nReal chr20: {cost.wall:.1f} s, {cost.cpu:.1f} CPU s, {cost.peak_mb:.0f} MB")
        print(f"C.Origami: {corigami(environment) * CORIGAMI_MEGABASES:.1f} CPU s a window")
        print(f"MXNet: {mxnet(environment):,.0f} pairs a CPU-second")
        print(f"--help: {run(BIN / 'rambutan-cool', '--help', repeats=5).wall:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        kept = os.environ.get("BENCHMARK_FOLDER", temporary)  # to reuse the inputs
        main(Path(kept), Path(sys.argv[1]), tuple(sys.argv[2:]) or ("",))

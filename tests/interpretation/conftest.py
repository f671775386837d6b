from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

import rambutan_cool

from .. import simulated

MOTIF = b"TGGCCACCAGGGGGCGCTA"
HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"


def reverse_complement(letters):
    return letters[::-1].translate(bytes.maketrans(b"ACGT", b"TGCA"))


@dataclass
class Sample:
    """One simulated chromosome, base by base, and a model to run on it."""

    letters: bytes
    signal: np.ndarray
    model: object
    sites: np.ndarray
    """The start of each planted motif."""

    def write(self, folder: Path):
        folder.mkdir(exist_ok=True)
        (folder / "g.fa").write_bytes(simulated.fasta_bytes({"chr1": self.letters}, 1000))
        edges = np.flatnonzero(np.diff(self.signal, prepend=-1, append=-1))
        runs = zip(edges[:-1].tolist(), edges[1:].tolist(), self.signal[edges[:-1]], strict=True)
        rows = [("chr1", *run) for run in runs if run[2]]
        simulated.write_bigwig(folder / "d.bw", {"chr1": len(self.letters)}, rows)
        return {"fasta": folder / "g.fa", "dnase": folder / "d.bw", "model": self.model}

    def record(self, start, end, alt, name="."):
        """A VCF row that replaces `start:end`, padded with the base before."""
        base = self.letters[start - 1 : start].decode()
        if alt.startswith("<"):
            return f"chr1\t{start}\t{name}\t{base}\t{alt}\t.\t.\tEND={end}\n"
        ref = self.letters[start - 1 : end].decode()
        return f"chr1\t{start}\t{name}\t{ref}\t{base}{alt}\t.\t.\t.\n"


def make_sample(length, model):
    rng = np.random.default_rng(0)
    letters = bytearray(rng.choice(np.frombuffer(b"ACGT", np.uint8), length).tobytes())
    signal = np.zeros(length, np.float32)
    starts = np.sort(rng.choice(length // 1000 - 2, length // 15_000, replace=False)) * 1000 + 1400
    for start in starts:
        signal[start : start + 160] = np.repeat([1, 3, 4, 2], 40) * rng.lognormal(1, 1)
    sites = starts[::4] + 80
    for number, site in enumerate(sites):
        letters[site : site + 19] = reverse_complement(MOTIF) if number % 2 else MOTIF
    letters[:50_000], signal[:50_000] = b"N" * 50_000, 0
    return Sample(bytes(letters), signal, model, sites[sites > 50_000])


@pytest.fixture(scope="session")
def context():
    return make_sample(5_010_000, rambutan_cool.load_model())


@pytest.fixture(scope="session")
def paper(inputs):
    model = rambutan_cool.load_model(inputs["model"])
    model.max_dist = 150_000
    return make_sample(700_400, model)


@pytest.fixture(params=["context", "paper"])
def sample(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def score(tmp_path):
    """`variants` on a sample and some text."""

    def score(sample, text, name="calls.vcf", **options):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return rambutan_cool.variants(path, **sample.write(tmp_path), progress=False, **options)

    return score

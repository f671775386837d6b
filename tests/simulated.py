"""Small simulated inputs, and writers for their formats that share no code with the package."""

import struct

import numpy as np
import pyBigWig

CHROMSIZES = {"chr1": 1_300_400, "chr2": 240_000, "chrUn_tiny": 20_000, "chrY": 90_000}
GAP = slice(400_200, 431_000)  # on chr1
SIGNAL_ENDS = {"chr1": 1_100_000, "chr2": 240_000, "chrUn_tiny": 20_000}  # none on chrY


def sequences():
    rng = np.random.default_rng(0)
    letters = np.frombuffer(b"ACGTacgt", np.uint8)
    genome = {chrom: rng.choice(letters, length) for chrom, length in CHROMSIZES.items()}
    genome["chr1"][GAP] = ord("N")
    genome["chr1"][77_999] = ord("R")
    genome["chr2"][120_000] = ord("n")
    return {chrom: bases.tobytes() for chrom, bases in genome.items()}


def intervals():
    """Disjoint (chrom, start, end, value) rows, with holes, zeros and every DNase level."""
    rng = np.random.default_rng(1)
    rows = []
    for chrom, length in SIGNAL_ENDS.items():
        edges = np.unique(rng.integers(0, length, length // 100)).tolist()
        values = np.round(np.exp(rng.normal(0.5, 2, len(edges))), 1).tolist()
        pieces = zip(edges[::2], edges[1::2], values, strict=False)
        rows += [(chrom, start, end, value) for start, end, value in pieces]
    return rows


def per_base(rows, chrom, length):
    signal = np.zeros(length, np.float32)
    for name, start, end, value in rows:
        if name == chrom:
            signal[start:end] = np.maximum(signal[start:end], value)
    return signal


def fasta_bytes(genome, width=60):
    lines = []
    for name, bases in genome.items():
        lines.append(b">" + name.encode() + b" simulated")
        lines += [bases[at : at + width] for at in range(0, len(bases), width)]
    return b"\n".join(lines) + b"\n"


def bedgraph_text(rows):
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def write_bigwig(path, chromsizes, rows):
    file = pyBigWig.open(str(path), "w")
    file.addHeader(list(chromsizes.items()))
    chroms, starts, ends, values = map(list, zip(*rows, strict=True))
    file.addEntries(chroms, starts, ends=ends, values=[float(value) for value in values])
    file.close()
    return path


def random_params():
    """Random weights with the names and shapes of the released checkpoint."""
    rng = np.random.default_rng(2)
    arm = [(48, 1, 7, 4), (48, 48, 7, 1), (8, 1, 1, 8), (64, 56, 3, 1), (64, 64, 3, 1), (256, 64)]
    shapes = [*arm, *arm, (64, 100), (256, 576), (2, 256)]
    params, counts = {}, {"convolution": 0, "fullyconnected": 0}
    for number, shape in enumerate(shapes):
        kind = "convolution" if len(shape) == 4 else "fullyconnected"
        name, width = f"arg:{kind}{counts[kind]}", shape[0]
        counts[kind] += 1
        params[f"{name}_weight"] = rng.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        params[f"{name}_bias"] = rng.normal(0, 0.1, width)
        if width != 2:
            params[f"arg:batchnorm{number}_gamma"] = rng.uniform(2, 3, width)  # to be ignored
            params[f"arg:batchnorm{number}_beta"] = rng.normal(0, 0.1, width)
            params[f"aux:batchnorm{number}_moving_mean"] = rng.normal(0, 0.1, width)
            params[f"aux:batchnorm{number}_moving_var"] = rng.uniform(0.3, 1, width)
    return {name: array.astype(np.float32) for name, array in params.items()}


def params_bytes(params):
    parts = [struct.pack("<3Q", 0x112, 0, len(params))]
    for array in params.values():
        parts += [struct.pack(f"<{array.ndim + 4}I", array.ndim, *array.shape, 1, 0, 0)]
        parts += [array.tobytes()]
    parts.append(struct.pack("<Q", len(params)))
    parts += [struct.pack("<Q", len(name)) + name.encode() for name in params]
    return b"".join(parts)

"""`replication` and `enrichment`, against dense matrices."""

import cooler
import numpy as np
import pandas as pd
import pytest

import rambutan_cool
from rambutan_cool import InputError

from .. import simulated
from ..evaluation.test_evaluate import write_scores

BINS, DIAGONALS = 320, range(2, 41)


@pytest.fixture(scope="module")
def case(coarse_toy, tmp_path_factory):
    """A map of random scores, and the pairs of each set on each diagonal."""
    folder, truth = tmp_path_factory.mktemp("pairs"), cooler.Cooler(str(coarse_toy.hic["A"]))
    scores = np.random.default_rng(0).random((BINS, BINS), np.float32)
    rambutan_cool.fithic(truth, folder / "calls.bedpe", region="chr1", progress=False)
    calls = pd.read_table(folder / "calls.bedpe")[["start1", "start2"]].to_numpy() // 25_000
    sets = {"all": {}, "calls": {}, "top": {}}
    for d in DIAGONALS:
        sets["all"][d] = np.arange(BINS - d)
        sets["calls"][d] = calls[np.diff(calls)[:, 0] == d, 0]
        sets["top"][d] = np.argsort(-np.diagonal(scores, d))[: len(sets["calls"][d])]
    return write_scores(folder / "g.cool", truth, scores), sets


def test_replication(case, coarse_toy, tmp_path):
    guess, sets = case
    timing = np.random.default_rng(1).normal(size=BINS).round(3)
    timing[50:60] = np.nan
    rows = [("1", 25_000 * i, 25_000 * (i + 1), t) for i, t in enumerate(timing) if t == t]
    (tmp_path / "t.bg").write_text(simulated.bedgraph_text(rows))
    table = rambutan_cool.replication(
        guess, tmp_path / "t.bg", tmp_path / "r.tsv", hic=coarse_toy.hic["A"]
    )
    for name, pairs in sets.items():
        expected = [np.nanmean(np.abs(timing[pairs[d]] - timing[pairs[d] + d])) for d in DIAGONALS]
        np.testing.assert_allclose(table[f"difference_{name}"], expected, rtol=1e-5)
    assert (tmp_path / "r.png").exists()
    alone = rambutan_cool.replication(
        guess, tmp_path / "t.bg", tmp_path / "s.tsv", top=0.5, plot=False
    )
    assert "pairs_calls" not in alone
    np.testing.assert_allclose(alone["pairs_top"] / alone["pairs_all"], 0.5, atol=0.03)


def test_enrichment(case, coarse_toy, tmp_path):
    guess, sets = case
    rng, names = np.random.default_rng(2), np.array(["1_TssA", "$x^$", "NA", "weak enhancer"])
    states = rng.integers(4, size=BINS * 25 // 8).repeat(8)  # a label a kilobase
    rows = [
        ("chr1", 1000 * at, 1000 * (at + 8), names[states[at]]) for at in range(0, len(states), 8)
    ]
    (tmp_path / "s.bed").write_text('track name="states"\n' + simulated.bedgraph_text(rows))
    table = rambutan_cool.enrichment(
        guess, tmp_path / "s.bed", tmp_path / "e.tsv", hic=coarse_toy.hic["A"]
    )
    by_bin = np.eye(4)[states].reshape(BINS, 25, 4).mean(axis=1)
    shares = {
        name: np.vstack([by_bin[np.append(pairs[d], pairs[d] + d)] for d in DIAGONALS]).mean(axis=0)
        for name, pairs in sets.items()
    }
    table = table.set_index("label").loc[names]
    np.testing.assert_allclose(table["share"], shares["all"])
    for name in ("top", "calls"):
        np.testing.assert_allclose(
            table[f"log2_enrichment_{name}"], np.log2(shares[name] / shares["all"])
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("chr1\t0\t10\n", "has no labels"),
        ("chrX\t0\t10\ta\n", "no chromosome in common"),
        ("chr1\t0\t10\ta\nchr1\t0\t9000000\ta\n", "line 2: chr1 reaches 9,000,000.*same assembly"),
        ("chr2\t0\t10\ta\n", "no label where"),
    ],
)
def test_bad_annotations(case, tmp_path, outputs, text, message):
    (tmp_path / "s.bed").write_text(text)
    with pytest.raises(InputError, match=message):
        rambutan_cool.enrichment(case[0], tmp_path / "s.bed", outputs / "e.tsv")
    assert not list(outputs.iterdir())

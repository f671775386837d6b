"""What releases wrote, from simulated inputs. Add a folder for each new format; change none."""

from pathlib import Path

import cooler
import numpy as np
import pytest

import rambutan_cool

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/map.mcool"))
pytestmark = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


def level(release, binsize):
    return cooler.Cooler(f"{release}/map.mcool::resolutions/{binsize}")


def test_its_model_predicts_what_it_did(release, outputs):
    now = rambutan_cool.predict(
        dnase=release / "dnase.bedGraph",
        out=outputs / "now.cool",
        motifs=release / "motifs.bed",
        chrom_sizes=release / "chrom.sizes",
        model=release / "model.safetensors",
    )
    np.testing.assert_allclose(now.matrix()[:], level(release, 5000).matrix()[:], rtol=2e-3)


def test_its_cooler_opens_whole(release, outputs):
    coarse = rambutan_cool.coarsen(release / "map.mcool", outputs / "coarse.cool", factor=2)
    np.testing.assert_allclose(coarse.matrix()[:], level(release, 10_000).matrix()[:], rtol=2e-3)
    record = coarse.info["metadata"]["rambutan-cool"]
    assert (record["value"], record["source"]["version"]) == ("frequency", release.name)
    scores = rambutan_cool.insulation(release / "map.mcool", outputs / "i.tsv", plot=False).table
    assert scores["log2_insulation_score_200000"].notna().sum() > 300

import cooler
import pytest

import rambutan_cool

from .hic import simulate


@pytest.fixture(scope="session")
def hic(tmp_path_factory):
    path = tmp_path_factory.mktemp("hic") / "hic.cool"
    return simulate(path, (400, 250, 30), depths=(1, 2, 1), trans=0.3, planted=0.01)


@pytest.fixture
def call(outputs):
    """`fithic` to a cooler: its summary, and its pixels."""

    def call(source, **options):
        out = outputs / "calls.cool"
        summary = rambutan_cool.fithic(source, out, **options, force=True, progress=False)
        return summary, cooler.Cooler(str(out)).pixels()[:]

    return call

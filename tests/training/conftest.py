import pytest

import rambutan_cool


@pytest.fixture
def arguments(toy):
    """A short band keeps these runs quick."""
    files = {"fasta": toy.fasta, "hic": toy.hic["A"], "dnase": toy.dnase["A"]}
    splits = {"region": "chr1:0-2Mb", "valid": "chr2:0-500kb", "test": "chr3"}
    return (
        files | splits | {"arch": "rambutan", "min_dist": 20_000, "max_dist": 200_000, "nproc": 1}
    )


@pytest.fixture
def train(arguments, outputs):
    def train(out="m.safetensors", **options):
        options = arguments | {"max_steps": 3} | options
        return rambutan_cool.train(out=outputs / out, **options, progress=False)

    return train

import numpy as np
import pytest

from rambutan_cool import InputError, load_model
from rambutan_cool.io.mxnet import read_params

from .. import simulated


def test_the_released_file_has_the_papers_parameters(data):
    params = read_params(data / "published_model/rambutan-0025.params")
    assert sum(a.size for name, a in params.items() if name.startswith("arg:")) == 272_178
    assert {n: a.shape for n, a in params.items()} == {
        n: a.shape for n, a in simulated.random_params().items()
    }


def test_every_cut_is_refused_and_no_damage_crashes(tmp_path):
    whole = simulated.params_bytes({"a": np.ones((2, 3), "f4"), "b": np.ones(4, "f4")})
    path = tmp_path / "m.params"
    for at in range(len(whole)):
        path.write_bytes(whole[:at])
        with pytest.raises(InputError, match=r"m\.params"):
            read_params(path)
        path.write_bytes(whole[:at] + b"\xff" + whole[at + 1 :])
        with pytest.raises(InputError, match=r"m\.params"):
            load_model(path)


@pytest.mark.parametrize(
    ("name", "array"),
    [
        ("arg:convolution6_weight", np.ones((48, 48, 5, 1), "f4")),
        ("arg:fullyconnected4_bias", np.full(2, np.nan, "f4")),
        ("aux:batchnorm3_moving_var", np.full(64, -1, "f4")),
    ],
)
def test_unusable_weights_are_named(tmp_path, name, array):
    params = simulated.random_params() | {name: array}
    (tmp_path / "m.params").write_bytes(simulated.params_bytes(params))
    with pytest.raises(InputError, match=f"no usable {name}"):
        load_model(tmp_path / "m.params")

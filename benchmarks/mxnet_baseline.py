"""Print the pairs a CPU-second of the original network, run pair by pair in MXNet.

Usage, in MXNet's own environment: mxnet_baseline.py FOLDER_OF_THE_RELEASED_MODEL

Only the forward passes count, at the best batch size: no start-up, encoding or output.
"""

import sys
import time

import mxnet as mx
import numpy as np

PAIRS = 4096


def pairs_a_cpu_second(folder: str, batch: int) -> float:
    symbol, weights, statistics = mx.model.load_checkpoint(f"{folder}/rambutan", 25)
    rng = np.random.default_rng(0)
    inputs = {"distance": rng.integers(2, size=(batch, 100))}
    for side in ("x1", "x2"):
        inputs[f"{side}seq"] = np.eye(4)[rng.integers(4, size=(batch, 1, 1000))]
        inputs[f"{side}dnase"] = rng.integers(2, size=(batch, 1, 1000, 8))
    shapes = {name: array.shape for name, array in inputs.items()}
    network = symbol.simple_bind(mx.cpu(), grad_req="null", **shapes)
    network.copy_params_from(weights, statistics)
    network.forward(**inputs)[0].wait_to_read()
    start = time.process_time()
    for _ in range(PAIRS // batch):
        network.forward()[0].wait_to_read()
    return PAIRS / (time.process_time() - start)


if __name__ == "__main__":
    print(max(pairs_a_cpu_second(sys.argv[1], batch) for batch in (4, 16, 64, 1024)))

"""Print the CPU seconds that C.Origami's network takes for one 2.1 Mb window, with random weights.

Usage: corigami_baseline.py FOLDER_WITH_CORIGAMI
"""

import contextlib
import sys
import time

import torch

WINDOW = 2_097_152

if __name__ == "__main__":
    sys.path.insert(0, sys.argv[1])
    from corigami.model.corigami_models import ConvTransModel

    torch.set_num_threads(1)
    with contextlib.redirect_stdout(None):
        network = ConvTransModel(num_genomic_features=2).eval()
    inputs, seconds = torch.rand(1, WINDOW, 7), []
    with torch.inference_mode():
        for _ in range(2):
            start = time.process_time()
            network(inputs)
            seconds.append(time.process_time() - start)
    print(min(seconds))

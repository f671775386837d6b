"""The other classifiers of the paper."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .dataset import Labelled

BASELINES = ("adaboost", "random_forest", "feed_forward", "convolutional")
_EPOCHS, _BATCH = 10, 256


def baseline(
    name: str, train: Labelled, test: Labelled, names: Sequence[str], seed: int, threads: int
) -> NDArray[np.float64]:
    """Each test row's class probabilities."""
    from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier

    known, unknown = (part.dataset.matrix(part.rows, names) for part in (train, test))
    if name in ("feed_forward", "convolutional"):
        known, unknown = np.arcsinh(known), np.arcsinh(unknown)
        mean, spread = known.mean(axis=0), known.std(axis=0) + 1e-6
        return _network(
            name, (known - mean) / spread, train, (unknown - mean) / spread, seed, threads
        )
    forest = RandomForestClassifier(min_samples_leaf=5, n_jobs=threads, random_state=seed % 2**32)
    classifier = (
        forest if name == "random_forest" else AdaBoostClassifier(random_state=seed % 2**32)
    )
    return np.asarray(classifier.fit(known, train.labels).predict_proba(unknown))


def _network(
    name: str, known: NDArray[Any], train: Labelled, unknown: NDArray[Any], seed: int, threads: int
) -> NDArray[np.float64]:
    import torch
    from torch import nn

    from ..models.devices import running_on

    width = known.shape[1]
    with running_on("cpu", threads), torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        first: list[nn.Module] = []
        if name == "convolutional":  # along the row of features
            first = [
                nn.Unflatten(1, (1, width)),
                nn.Conv1d(1, 8, 3, padding=1),
                nn.ReLU(),
                nn.Flatten(),
            ]
            width *= 8
        network = nn.Sequential(
            *first,
            nn.Linear(width, 64),
            nn.ReLU(),
            nn.Linear(64, 64),
            nn.ReLU(),
            nn.Linear(64, train.classes),
        )
        optimizer = torch.optim.Adam(network.parameters(), 0.003)
        inputs, labels = torch.tensor(known), torch.tensor(train.labels)
        for _ in range(_EPOCHS):
            for batch in torch.randperm(len(inputs)).split(_BATCH):
                optimizer.zero_grad()
                nn.functional.cross_entropy(network(inputs[batch]), labels[batch]).backward()
                optimizer.step()
        with torch.no_grad():
            chances = [network(batch).softmax(1) for batch in torch.tensor(unknown).split(_BATCH)]
        return torch.cat(chances).double().numpy()

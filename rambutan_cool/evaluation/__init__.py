"""The `evaluate` verb: a prediction beside the baselines that it has to beat."""

from .results import Evaluation
from .workflow import evaluate

__all__ = ["Evaluation", "evaluate"]

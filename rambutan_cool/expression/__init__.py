"""Predicting transcript and exon usage from chromatin and loop anchors."""

from .evaluation import ExpressionEvaluation, evaluate
from .extraction import features
from .prediction import predict, train

__all__ = ["ExpressionEvaluation", "evaluate", "features", "predict", "train"]

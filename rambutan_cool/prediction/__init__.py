"""The `predict` verb."""

from .workflow import predict

__all__ = ["predict"]

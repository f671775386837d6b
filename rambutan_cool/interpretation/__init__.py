"""The `variants` and `explain` verbs."""

from .explanation import Explanation, explain
from .scoring import variants

__all__ = ["Explanation", "explain", "variants"]

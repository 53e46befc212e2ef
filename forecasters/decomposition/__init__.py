"""Decompositions of trailing windows."""

from .method import Decomposition
from .registry import METHODS, make_decomposition, rolling_decompose

__all__ = ["METHODS", "Decomposition", "make_decomposition", "rolling_decompose"]

"""Whole networks."""

from dezero.models.base import MLP, Model, Sequential

__all__ = ["MLP", "Model", "Sequential"]

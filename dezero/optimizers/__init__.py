"""Rules that change parameters by their gradients."""

from dezero.optimizers.base import Optimizer
from dezero.optimizers.rules import SGD, Adam

__all__ = ["SGD", "Adam", "Optimizer"]

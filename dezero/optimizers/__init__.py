"""Optimizers, with gradient hooks and learning-rate schedules."""

from dezero.optimizers.base import Optimizer
from dezero.optimizers.hooks import ClipGrad, FreezeParam, WeightDecay
from dezero.optimizers.rules import SGD, AdaDelta, AdaGrad, Adam, AdamW, MomentumSGD
from dezero.optimizers.schedules import CosineSchedule, StepSchedule, WarmupSchedule

__all__ = [
    "SGD",
    "AdaDelta",
    "AdaGrad",
    "Adam",
    "AdamW",
    "ClipGrad",
    "CosineSchedule",
    "FreezeParam",
    "MomentumSGD",
    "Optimizer",
    "StepSchedule",
    "WarmupSchedule",
    "WeightDecay",
]

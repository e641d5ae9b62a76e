"""Optimizers, with gradient hooks and learning-rate schedules."""

from dezero.optimizers.base import Optimizer as Optimizer
from dezero.optimizers.hooks import (
    ClipGrad as ClipGrad,
    FreezeParam as FreezeParam,
    WeightDecay as WeightDecay,
)
from dezero.optimizers.lbfgs import LBFGS as LBFGS
from dezero.optimizers.rules import (
    SGD as SGD,
    AdaDelta as AdaDelta,
    AdaGrad as AdaGrad,
    Adam as Adam,
    AdamW as AdamW,
    MomentumSGD as MomentumSGD,
    RMSprop as RMSprop,
)
from dezero.optimizers.schedules import (
    CosineSchedule as CosineSchedule,
    StepSchedule as StepSchedule,
    WarmupSchedule as WarmupSchedule,
)

__all__ = [name for name, x in globals().items() if callable(x)]

# The book's module imports this, so programs can import it from here. It is not in __all__.
from dezero.core import Parameter as Parameter

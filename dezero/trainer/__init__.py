"""The training loop, with its history and its checkpoints."""

from dezero.trainer.history import History
from dezero.trainer.loop import Trainer

__all__ = ["History", "Trainer"]

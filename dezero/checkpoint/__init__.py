"""Checkpoints: all that a training run needs to carry on as if it had never stopped."""

from dezero.checkpoint.run import load_checkpoint, read_extra, save_checkpoint

__all__ = ["load_checkpoint", "read_extra", "save_checkpoint"]

"""Checkpoints: everything that is needed to resume a training run exactly."""

from dezero.checkpoint.run import load_checkpoint, read_extra, save_checkpoint

__all__ = ["load_checkpoint", "read_extra", "save_checkpoint"]

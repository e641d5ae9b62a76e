"""Early stopping: ending a run that no longer improves, and going back to its best weights."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from dezero.layers import Layer
from dezero.layers.state import LayerState, StateDict

_MODES = {"test_loss": "min", "test_accuracy": "max"}


class EarlyStopping:
    """Follows one quantity of the history, and keeps a copy of the model at its best epoch."""

    def __init__(self, names: list[str], patience: Any, monitor: str, mode: str | None) -> None:
        if isinstance(patience, bool) or not (
            isinstance(patience, int | np.integer) and patience > 0
        ):
            raise ValueError(
                f"fit: patience is {patience!r}. Give the number of epochs without an improvement "
                "after which to stop, from 1 upwards."
            )
        held_out = [name for name in names if name.startswith("test_")]
        if not held_out:
            raise ValueError(
                "fit: patience needs held-out data. Write fit(train, epochs, test, patience=3)."
            )
        if monitor not in held_out:
            raise ValueError(f"fit: monitor is {monitor!r}. Give one of {held_out}.")
        mode = _MODES.get(monitor) if mode is None else mode
        if mode not in ("min", "max"):
            raise ValueError(
                f"fit: mode is {mode!r}. Give mode='min' if a lower {monitor} is better, and "
                "mode='max' if a higher one is."
            )
        self.patience, self.monitor, self.mode = patience, monitor, mode
        self.best_epoch: int | None = None  # counted from 0
        self.best_value: float | None = None
        self.best: StateDict | None = None
        self.waited = 0  # epochs since the best one

    @property
    def is_new(self) -> bool:
        return self.best is None and not self.waited

    @property
    def is_over(self) -> bool:
        return bool(self.waited >= self.patience)

    def end_epoch(self, epoch: int, results: Mapping[str, float], model: Layer) -> None:
        value, best = results[self.monitor], self.best_value
        is_better = best is None or (value < best if self.mode == "min" else value > best)
        if is_better and not math.isnan(value):
            self.best_epoch, self.best_value, self.waited = epoch, value, 0
            self.best = LayerState(model).state_dict()
        else:
            self.waited += 1

    def restore(self, model: Layer) -> None:
        if self.best is not None:
            LayerState(model, self.best).load_state_dict(self.best)

    def state(self) -> dict[str, Any]:
        """What a checkpoint keeps. The patience may change from run to run."""
        return {
            "monitor": self.monitor,
            "mode": self.mode,
            "best_epoch": self.best_epoch,
            "best_value": self.best_value,
            "waited": self.waited,
            "weights": self.best,
            "metadata": None if self.best is None else self.best.metadata,
        }

    def load_state(self, state: Mapping[str, Any]) -> None:
        self.best_epoch, self.best_value = state["best_epoch"], state["best_value"]
        self.waited = int(state["waited"])
        if state["weights"] is not None:
            self.best = StateDict(state["weights"])
            self.best.metadata = state["metadata"]

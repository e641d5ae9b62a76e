"""Early stopping: ending a run that no longer improves, and going back to its best weights."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from dezero import frames
from dezero.layers import Layer
from dezero.layers.state import LayerState, StateDict
from dezero.trainer.history import History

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
        self.patience: int | None = int(patience)
        self.monitor, self.mode = monitor, mode
        self.best_epoch: int | None = None  # counted from 0
        self.best_value: float | None = None
        self.best: StateDict | None = None
        self.waited = 0  # epochs since the best one

    @classmethod
    def carried_on(cls, names: list[str], state: Mapping[str, Any]) -> Self:
        """For a run without patience, which only keeps its checkpoint's best weights up to date."""
        stopping = cls(names, 1, state["monitor"], state["mode"])
        stopping.patience = None
        return stopping

    @property
    def is_new(self) -> bool:
        return self.best is None and not self.waited

    @property
    def is_over(self) -> bool:
        return self.patience is not None and self.waited >= self.patience

    def improves(self, value: float) -> bool:
        if self.best_value is None:
            return not math.isnan(value)
        return value < self.best_value if self.mode == "min" else value > self.best_value

    def end_epoch(self, epoch: int, results: Mapping[str, float], model: Layer) -> None:
        value = results[self.monitor]
        if self.improves(value):
            self.best_epoch, self.best_value, self.waited = epoch, value, 0
            self.best = LayerState(model).state_dict()
        else:
            self.waited += 1

    def finish(self, model: Layer, history: History) -> None:
        """Give the model its best weights."""
        if self.best is None or self.patience is None:
            return
        LayerState(model, self.best).load_state_dict(self.best)
        history.best_epoch = self.best_epoch
        if any(map(self.improves, history[self.monitor])):
            frames.warn(
                f"fit has restored epoch {(self.best_epoch or 0) + 1}. An earlier one was better, "
                "but ran without patience, so its weights were not kept."
            )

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

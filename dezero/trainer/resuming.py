"""What lets `Trainer.fit` stop between two batches, and carry on from there in another process."""

import os
import signal
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from numbers import Real
from typing import Any

from dezero.checkpoint.ranks import team_of
from dezero.checkpoint.run import Run, opened
from dezero.dataloaders import DataLoader
from dezero.files import StrPath
from dezero.layers import Layer
from dezero.optimizers import Optimizer
from dezero.storage.arrays import LoadError
from dezero.trainer.history import History, Means

_START_ANEW = "To start a new run, delete the file or name another."


class FitState:
    """How far a call of `fit` has come, and what it has measured."""

    def __init__(self, names: list[str]) -> None:
        self.names = names  # of the quantities in the history
        self.epoch = self.batch = 0  # the epochs finished, and the batches finished since
        self.history, self.means = History(), Means()

    def end_batch(self, scores: Mapping[str, float], samples: int) -> None:
        self.means.add(scores, samples)
        self.batch += 1

    def end_epoch(self, results: Mapping[str, float]) -> None:
        for name, value in results.items():
            self.history.setdefault(name, []).append(value)
        self.epoch, self.batch, self.means = self.epoch + 1, 0, Means()


class Resumable:
    """The checkpoint file of one call of `fit`."""

    def __init__(
        self,
        path: StrPath,
        state: FitState,
        model: Layer,
        optimizer: Optimizer,
        train: Any,
        test: Any,
    ) -> None:
        if not isinstance(train, DataLoader | Sequence):
            raise TypeError(
                f"fit cannot resume a {type(train).__name__} in the middle of an epoch. "
                "With a checkpoint, train on a DataLoader or a list of batches."
            )
        self.path, self.state, self.model, self.optimizer = path, state, model, optimizer
        self.train, self.first_rate = train, self._rate()
        # A shuffled test loader draws random numbers too, and its order changes the rounding.
        self.test = test if isinstance(test, DataLoader) and test is not train else None
        self.team = team_of(*optimizer.hooks)

    def begin(self, epochs: int) -> None:
        """Load the file if there is one, or else write it, which shows early that we can."""
        if not self._exists():
            iter(self.train)  # a loader that was left in mid-epoch rewinds now, as the loop would
            self.save()
            return
        rate = self.first_rate
        try:
            self._read_state(epochs)
            self._run().load(self.path)
        except LoadError as error:
            raise LoadError(f"{error} {_START_ANEW}") from error
        if rate not in (self.first_rate, self._rate()):
            warnings.warn(
                f"fit carries on from {self.path} with its learning rate of {self._rate()}, not "
                f"with {rate}. {_START_ANEW}",
                stacklevel=3,
            )
        if self.test is not None:
            self.test._start = 0  # an evaluation always starts from the first batch

    def remaining(self) -> Iterable[Any]:
        """The batches that this epoch has left."""
        if isinstance(self.train, DataLoader):
            return self.train  # it keeps its own place
        return islice(self.train, self.state.batch, None)

    def save(self) -> None:
        state = self.state
        fit = {
            "names": state.names,
            "batches": len(self.train),
            "first_rate": self.first_rate,
            "epoch": state.epoch,
            "batch": state.batch,
            "history": state.history,
            "totals": state.means.totals,
            "samples": state.means.samples,
        }
        self._run().save(self.path, fit=fit)

    def _exists(self) -> bool:
        found = os.path.exists(self.path)
        everyone = self.team.gather("looking for a checkpoint", found) if self.team else [found]
        if any(everyone) and not all(everyone):
            raise FileNotFoundError(
                f"Rank {everyone.index(True)} finds {self.path}, but rank {everyone.index(False)} "
                "does not. Name one file, in a folder that all the machines share."
            )
        return found

    def _rate(self) -> float | None:
        """The learning rate, before any schedule."""
        progress = self.optimizer._progress
        rate = progress.full_rate if progress else vars(self.optimizer).get(self.optimizer._rate)
        return float(rate) if isinstance(rate, Real) else None

    def _run(self) -> Run:
        # Built anew each time, since a model may gain parameters as it runs.
        train = self.train if isinstance(self.train, DataLoader) else None
        return Run(self.model, self.optimizer, {"loader": train, "test_loader": self.test})

    def _read_state(self, epochs: int) -> None:
        state = self.state
        with opened(self.path) as (file, manifest):
            if "fit" not in manifest:
                raise file.error("it was not written by fit. Use load_checkpoint.")
            self._run().check_ranks(file, manifest)
            fit = manifest["fit"]
            if set(fit["names"]) != set(state.names):
                raise file.error(f"its run measured {fit['names']}, not {state.names}.")
            if fit["batches"] != len(self.train):
                raise file.error(
                    f"its epochs have {fit['batches']} batches, not {len(self.train)}."
                )
            state.epoch, state.batch = int(fit["epoch"]), int(fit["batch"])
            if (state.epoch, state.batch) > (epochs, 0):
                raise file.error(
                    f"its run has already gone beyond epochs={epochs}, which counts from the "
                    f"start. Ask for at least {state.epoch + bool(state.batch)}."
                )
            state.history = History({k: list(map(float, v)) for k, v in fit["history"].items()})
            state.means.totals = {name: float(total) for name, total in fit["totals"].items()}
            state.means.samples, self.first_rate = int(fit["samples"]), fit["first_rate"]


@contextmanager
def deferred_interrupt(file: Resumable | None) -> Iterator[Callable[[bool], None]]:
    """Hold Ctrl-C back until the next call of `safe_point(save)`, which then saves first.

    In the middle of a step, some weights are new and some old, and no checkpoint could mend that.
    A second Ctrl-C gets through at once, and leaves the last checkpoint as it is.
    Several processes stop at the same point, whichever of them the signal has reached.
    """
    handler: Any = signal.getsignal(signal.SIGINT)
    held: list[Any] = []

    def hold(number: int, frame: Any) -> None:
        if held:
            held.clear()
            handler(number, frame)
        else:
            held.append(number)

    def safe_point(save: bool) -> None:
        if file is None:
            return
        stop = any(file.team.gather("ending a batch", bool(held))) if file.team else bool(held)
        if save or stop:
            file.save()
        # A signal during the save counts now, unless other processes have yet to hear of it.
        if stop or (save and held and not file.team):
            held.clear()
            (handler if callable(handler) else signal.default_int_handler)(signal.SIGINT, None)

    # Python delivers signals to the main thread only, and only there can a handler be set.
    if not (file and callable(handler) and threading.current_thread() is threading.main_thread()):
        yield safe_point
        return
    signal.signal(signal.SIGINT, hold)
    try:
        yield safe_point
    finally:
        signal.signal(signal.SIGINT, handler)
    if held:  # it came after the last safe point
        handler(held.pop(), None)

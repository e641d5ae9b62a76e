"""Stopping `Trainer.fit` between two batches, and resuming it from a checkpoint."""

import os
import signal
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import islice
from numbers import Real
from typing import Any

from dezero.checkpoint.run import TrainingRun, open_checkpoint
from dezero.dataloaders import DataLoader
from dezero.distributed.averaging import averaging_hook
from dezero.files import StrPath
from dezero.layers import Layer
from dezero.optimizers import Optimizer
from dezero.storage.arrays import LoadError
from dezero.storage.values import Decoder, Encoder
from dezero.trainer.early_stopping import EarlyStopping
from dezero.trainer.history import History, RunningMeans

_HOW_TO_RESTART = "To start a new run, delete the file or name another."


class FitState:
    """The progress and the measurements of one call of `fit`."""

    def __init__(self, names: list[str]) -> None:
        self.names = names  # of the quantities in the history
        self.epoch = self.batch = 0  # finished epochs, and finished batches of this epoch
        self.history, self.means = History(), RunningMeans()
        self.stopping: EarlyStopping | None = None

    def is_over(self, epochs: int) -> bool:
        # An epoch that a run with more patience has begun is finished first.
        return self.epoch >= epochs or bool(
            self.stopping and self.stopping.is_over and not self.batch
        )

    def end_epoch(self, results: Mapping[str, float]) -> None:
        for name, value in results.items():
            self.history.setdefault(name, []).append(value)
        self.epoch, self.batch, self.means = self.epoch + 1, 0, RunningMeans()


class FitCheckpoint:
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
        hook = averaging_hook(optimizer)
        self.group = hook._process_group if hook else None
        self.interrupted = False  # whether a Ctrl-C is waiting for the next safe point

    def resume_or_create(self, epochs: int) -> None:
        """Load the file if it exists. Otherwise write it, so that a write error appears early."""
        if not self._exists():
            iter(self.train)  # resets a loader that was left in mid-epoch, as the loop would
            self.save()
            return
        rate, scales = self.first_rate, dict(self.optimizer._lr_scales)
        try:
            self._read_state(epochs)
            self._run().load(self.path, keep_frozen=True)
        except LoadError as error:
            raise LoadError(f"{error} {_HOW_TO_RESTART}") from error
        if rate not in (self.first_rate, self._rate()):
            warnings.warn(
                f"fit resumes from {self.path} with its learning rate of {self._rate()}, not "
                f"with {rate}. {_HOW_TO_RESTART}",
                stacklevel=3,
            )
        if scales and scales != self.optimizer._lr_scales:
            warnings.warn(
                f"fit resumes from {self.path} with its own scales of the learning rate, not with "
                f"those that set_lr_scale has set. {_HOW_TO_RESTART}",
                stacklevel=3,
            )
        state = self.state
        if state.stopping and state.stopping.is_new and state.epoch and not state.batch:
            last = {name: values[-1] for name, values in state.history.items()}
            state.stopping.end_epoch(state.epoch - 1, last, self.model)  # the only weights we have
        if self.test is not None:
            self.test._start = 0  # an evaluation always starts from the first batch

    def remaining_batches(self) -> Iterable[Any]:
        """The remaining batches of the current epoch."""
        if isinstance(self.train, DataLoader):
            return self.train  # a loader keeps its own position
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
        if state.stopping:
            fit["early_stopping"] = Encoder()(state.stopping.state(), "the best weights")
        self._run().save(self.path, fit=fit)

    @contextmanager
    def defer_interrupts(self) -> Iterator[None]:
        """Delay Ctrl-C until the next `safe_point`, which saves before it stops the run.

        In the middle of a step only some weights are updated, so a checkpoint would be wrong.
        A second Ctrl-C stops the run at once, and leaves the last checkpoint unchanged.
        """
        self.handler: Any = signal.getsignal(signal.SIGINT)
        # Python delivers signals only to the main thread, and only that thread can set a handler.
        if not (callable(self.handler) and threading.current_thread() is threading.main_thread()):
            yield
            return
        signal.signal(signal.SIGINT, self._on_interrupt)
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, self.handler)
        if self.interrupted:  # it arrived after the last safe point
            self._interrupt()

    def safe_point(self, save: bool) -> None:
        """Call this between steps. All ranks stop here if any of them has received Ctrl-C."""
        stop = self.interrupted
        if self.group:
            stop = any(self.group.all_gather("ending a batch", stop))
        if save or stop:
            self.save()
        # A signal during the save is handled now, unless the other ranks must be told first.
        if stop or (save and self.interrupted and not self.group):
            self._interrupt()

    def _on_interrupt(self, number: int, frame: Any) -> None:
        if self.interrupted:
            self._interrupt(frame)
        else:
            self.interrupted = True

    def _interrupt(self, frame: Any = None) -> None:
        """Call the original handler, which normally raises KeyboardInterrupt."""
        self.interrupted = False
        handler = self.handler if callable(self.handler) else signal.default_int_handler
        handler(signal.SIGINT, frame)

    def _exists(self) -> bool:
        found = os.path.exists(self.path)
        by_rank = self.group.all_gather("looking for a checkpoint", found) if self.group else []
        if any(by_rank) and not all(by_rank):
            raise FileNotFoundError(
                f"Rank {by_rank.index(True)} finds {self.path}, but rank {by_rank.index(False)} "
                "does not. Name one file, in a folder that all the machines share."
            )
        return found

    def _rate(self) -> float | None:
        """The learning rate, before any schedule."""
        progress = self.optimizer._progress
        rate = progress.full_rate if progress else vars(self.optimizer).get(self.optimizer._rate)
        return float(rate) if isinstance(rate, Real) else None

    def _run(self) -> TrainingRun:
        # Built again each time, because a model may gain parameters as it runs.
        train = self.train if isinstance(self.train, DataLoader) else None
        return TrainingRun(self.model, self.optimizer, {"loader": train, "test_loader": self.test})

    def _read_state(self, epochs: int) -> None:
        state = self.state
        with open_checkpoint(self.path) as (file, manifest):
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
            if "early_stopping" in fit:
                saved = Decoder(file)(fit["early_stopping"])
                own = state.stopping = state.stopping or EarlyStopping.carried_on(
                    state.names, saved
                )
                if (saved["monitor"], saved["mode"]) != (own.monitor, own.mode):
                    raise file.error(
                        f"its run looked for the {saved['mode']} of {saved['monitor']}, not for "
                        f"the {own.mode} of {own.monitor}."
                    )
                own.load_state(saved)

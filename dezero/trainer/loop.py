"""The training loop."""

from collections.abc import Callable, Iterable, Mapping, Sized
from contextlib import nullcontext
from typing import Any

import numpy as np

from dezero.core import Variable, lift, no_grad, test_mode
from dezero.distributed.averaging import MeanLoss, averaging_hook, global_means
from dezero.distributed.sharding import ShardedLoader
from dezero.files import StrPath
from dezero.layers import Layer
from dezero.optimizers import Optimizer
from dezero.optimizers.arguments import Trainable, check_loss
from dezero.tape.repeatable import RepeatableTape
from dezero.tracing import watcher
from dezero.trainer.early_stopping import EarlyStopping
from dezero.trainer.finite import CheckedUpdate
from dezero.trainer.history import History, RunningMeans
from dezero.trainer.resuming import FitCheckpoint, FitState

Score = Callable[[Any, Any], Any]  # a function of a prediction and its target
Batches = Iterable[tuple[Any, Any]]


def _to_float(x: Any) -> float:
    """float(x), in a way that a tape can replay."""
    active = watcher.current()
    return active.to_float(lift(x)) if active else float(x)


class Trainer:
    """Trains a model with an optimizer. It calls `optimizer.setup(model)` if you have not.

    `step` needs only these two. `fit` and `evaluate` also need `loss(y, t)`, and report it with
    `metrics`: functions of the same form, in a list or in a dict by name.
    """

    def __init__(
        self,
        model: Trainable,
        optimizer: Optimizer,
        loss: Score | None = None,
        metrics: Iterable[Score] | Mapping[str, Score] = (),
    ) -> None:
        if not isinstance(optimizer, Optimizer):
            raise TypeError(
                f"Trainer's second argument is {optimizer!r}, not an optimizer. "
                "Write Trainer(model, optimizers.Adam(), loss)."
            )
        self.model = model
        self.optimizer = optimizer.setup(model) if optimizer.target is None else optimizer
        self.loss = loss
        self.metrics = _metrics_by_name(metrics)

    def step(self, loss: Variable) -> float:
        """Update the parameters by the gradient of `loss` alone, and return its value.

        Gradients are cleared before and after. If the loss, or a gradient after the hooks, is not
        finite, it raises FloatingPointError and makes no update. After `distributed.parallelize`,
        the value and the check cover the global batch.
        """
        check_loss("Trainer.step got", loss)
        hook = averaging_hook(self.optimizer)
        update = CheckedUpdate(self.optimizer, MeanLoss(hook)(loss) if hook else loss)
        params = list(self.optimizer._params())
        for param in params:
            param.cleargrad()
        try:
            loss.backward()
            used = [param for param in params if param.grad is not None]
            if not used:
                advice = self.optimizer._advice_without_gradients(
                    "Compute it from the model's output with dezero's operations, not from .data."
                )
                raise ValueError(
                    f"The loss depends on none of the optimizer's parameters that require a "
                    f"gradient. {advice}"
                )
            return _to_float(update.run(used))
        finally:
            for param in params:
                param.cleargrad()
            if isinstance(self.model, Layer) and self.model is not self.optimizer.target:
                self.model.cleargrads()

    def fit(
        self,
        train: Batches,
        epochs: int = 1,
        test: Batches | None = None,
        *,
        checkpoint: StrPath | None = None,
        save_every: int | None = None,
        tape: bool = False,
        progress: bool | None = None,
        patience: int | None = None,
        monitor: str = "test_loss",
        mode: str | None = None,
    ) -> History:
        """Take a step for each batch (x, t) of `train`, `epochs` times, evaluating after each.

        Recurrent state is reset at each epoch. It is kept from batch to batch, but gradients do
        not flow through it. By default, the progress bar is shown only on a terminal.

        With `checkpoint`, the run is saved to that file after each epoch, at Ctrl-C, and every
        `save_every` batches if that is given. If the file exists, the run resumes from it.

        With `tape`, the work on each batch is recorded and replayed: see `Tape`.

        With `patience`, the run stops after that many epochs in which `monitor` has not improved.
        Whether it stops early or not, the model ends with the weights of its best epoch. For a
        metric other than the loss and the accuracy, `mode` says which is best: "min" or "max".
        """
        from tqdm import tqdm

        model, _ = self._model_and_loss()
        _check_fit_arguments(epochs, checkpoint, save_every)
        hook = averaging_hook(self.optimizer)
        if (train if isinstance(train, ShardedLoader) else None) is not (hook and hook.loader):
            raise ValueError(
                "fit's loader is not the one by which the optimizer averages its gradients. Write "
                "train = distributed.parallelize(model, optimizer, train), and fit on that."
            )
        group = hook._process_group if hook else None
        if group and group.rank:
            progress = False
        names = ["loss", *self.metrics]
        state = FitState(names if test is None else names + [f"test_{name}" for name in names])
        if patience is not None or monitor != "test_loss" or mode is not None:
            state.stopping = EarlyStopping(state.names, patience, monitor, mode)
        file = None
        if checkpoint is not None:
            file = FitCheckpoint(checkpoint, state, model, self.optimizer, train, test)
            file.resume_or_create(epochs)

        train_on: Callable[[Any, Any], dict[str, float]] = self._train_on
        if tape:
            resumed = bool(state.epoch or state.batch)
            train_on = RepeatableTape(train_on, group.any if group else bool, resumed)
            if hook and resumed:
                hook.resume()
        size = len(train) if isinstance(train, Sized) else None
        bar = tqdm(
            total=size and size * epochs,
            initial=(size or 0) * state.epoch + state.batch,
            unit="batch",
            disable=None if progress is None else not progress,
        )
        with bar, file.defer_interrupts() if file else nullcontext():
            while not state.is_over(epochs):
                bar.set_description(f"epoch {state.epoch + 1}/{epochs}", refresh=False)
                if state.batch == 0:
                    model.reset_state()
                for x, t in file.remaining_batches() if file else train:
                    state.means.add(*global_means(group, train_on(x, t), _rows(train, x)))
                    state.batch += 1
                    bar.update()
                    if file:
                        file.safe_point(save_every is not None and state.batch % save_every == 0)
                model.reset_state()
                results = state.means.result()
                if test is not None:
                    results |= {f"test_{k}": value for k, value in self.evaluate(test).items()}
                if group:  # with an unsharded test loader, rounding can differ between ranks
                    results = group.broadcast("ending an epoch", results)
                if state.stopping:
                    state.stopping.end_epoch(state.epoch, results, model)
                state.end_epoch(results)
                bar.set_postfix(results)
                if file:
                    file.safe_point(save=True)
        if state.stopping:  # the checkpoint keeps the last weights, from which a run can go on
            state.stopping.finish(model, state.history)
        return state.history

    def evaluate(self, batches: Batches) -> dict[str, float]:
        """The loss and metrics, as means over the samples, in test mode and without a graph."""
        model, _ = self._model_and_loss()
        means = RunningMeans()
        group = batches._process_group if isinstance(batches, ShardedLoader) else None
        model.reset_state()
        with test_mode(), no_grad():
            for x, t in batches:
                loss, scores = self._score(x, t)
                means.add(*global_means(group, {"loss": float(loss), **scores}, _rows(batches, x)))
        model.reset_state()
        return means.result()

    def _train_on(self, x: Any, t: Any) -> dict[str, float]:
        """Train on one batch. Return the loss and metrics from before the update."""
        loss, scores = self._score(x, t)
        value = self.step(loss)
        loss.unchain_backward()
        return {"loss": value, **scores}

    def _score(self, x: Any, t: Any) -> tuple[Variable, dict[str, float]]:
        model, loss_function = self._model_and_loss()
        y = model(x)
        loss = loss_function(y, t)
        with no_grad():
            return loss, {name: _to_float(metric(y, t)) for name, metric in self.metrics.items()}

    def _model_and_loss(self) -> tuple[Layer, Score]:
        if self.loss is None or not isinstance(self.model, Layer):
            raise TypeError(
                "fit and evaluate need a Layer and a loss function, as in "
                "Trainer(model, optimizer, F.softmax_cross_entropy)."
            )
        return self.model, self.loss


def _rows(batches: Batches, x: Any) -> int:
    """The number of samples in the latest batch. A process's shard of it may be empty."""
    return batches._rows or 0 if isinstance(batches, ShardedLoader) else len(x)


def _check_fit_arguments(epochs: Any, checkpoint: StrPath | None, save_every: Any) -> None:
    if not (isinstance(epochs, int | np.integer) and epochs >= 0):
        raise ValueError(f"fit: epochs is {epochs!r}. Write fit(train, epochs, test).")
    if save_every is None:
        return
    if checkpoint is None or not (isinstance(save_every, int | np.integer) and save_every >= 1):
        raise ValueError(
            f"fit: save_every is {save_every!r} and checkpoint is {checkpoint!r}. "
            "Give a positive number of batches, and a file to save to."
        )


def _metrics_by_name(metrics: Iterable[Score] | Mapping[str, Score]) -> dict[str, Score]:
    if isinstance(metrics, Mapping):
        pairs = list(metrics.items())
    else:
        pairs = [(getattr(metric, "__name__", "metric"), metric) for metric in metrics]
    named = dict(pairs)
    if len(named) < len(pairs) or any(n == "loss" or n.startswith("test_") for n in named):
        raise ValueError(
            f"The metrics' names {[name for name, _ in pairs]} clash with each other, with 'loss' "
            "or with 'test_...'. Give a dict of other names."
        )
    return named

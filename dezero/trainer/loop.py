"""The training loop."""

import math
from collections.abc import Callable, Iterable, Mapping, Sized
from typing import Any

import numpy as np

from dezero.backend import Array
from dezero.core import Variable, lift, no_grad, test_mode
from dezero.distributed.averaging import MeanLoss, hook_of, pooled
from dezero.distributed.sharding import Shard
from dezero.distributed.world import World
from dezero.files import StrPath
from dezero.layers import Layer
from dezero.optimizers import Optimizer
from dezero.tape import Tape
from dezero.tracing import watcher
from dezero.tracing.effects import Source
from dezero.trainer.history import History, Means
from dezero.trainer.resuming import FitState, Resumable, deferred_interrupt

Score = Callable[[Any, Any], Any]  # of a prediction and its target
Batches = Iterable[tuple[Any, Any]]


class Finite(Source, traceable=True):
    """A loss on the host, after a check. As a Source, it comes before the update on a tape too."""

    def forward(self, loss: Array) -> Array:
        value = loss.item()  # the one time that a step waits for the device
        if not math.isfinite(value):
            raise FloatingPointError(
                f"The loss is {value}, so no update was made. Check the data for NaN and "
                "infinity, or lower the learning rate."
            )
        return np.array(value, np.float64)


def _number(x: Any) -> float:
    """float(x), in a way that a tape can replay."""
    active = watcher.current()
    return active.to_float(lift(x)) if active else float(x)


class Trainer:
    """Trains a model with an optimizer, which it sets up on the model unless you have.

    `step` needs no more. `fit` and `evaluate` also need `loss(y, t)`, and report it along with
    `metrics`: functions of the same form, in a list or in a dict by name.
    """

    def __init__(
        self,
        model: Layer | Iterable[Variable],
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
        self.metrics = _named(metrics)

    def step(self, loss: Variable) -> float:
        """Update the parameters by the gradient of `loss` alone, and return its value.

        Gradients are cleared before and after. A loss that is not finite changes nothing.
        After `distributed.parallelize`, both the value and the check are of the whole batch.
        """
        if not (isinstance(loss, Variable) and loss.size == 1):
            raise ValueError(
                f"Trainer.step got a {type(loss).__name__} of shape {getattr(loss, 'shape', ())}. "
                "Give a Variable that holds one number: reduce it with F.sum or F.mean."
            )
        hook = hook_of(self.optimizer)
        value = _number(Finite()(MeanLoss(hook)(loss) if hook else loss))
        params = list(self.optimizer._params())
        for param in params:
            param.cleargrad()
        loss.backward()
        if all(param.grad is None for param in params):
            raise ValueError(
                "The loss depends on none of the optimizer's parameters. Compute it from the "
                "model's output with dezero's operations, not from .data."
            )
        self.optimizer.update()
        for param in params:
            param.cleargrad()
        if isinstance(self.model, Layer) and self.model is not self.optimizer.target:
            self.model.cleargrads()
        return value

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
    ) -> History:
        """Take a step for each batch (x, t) of `train`, `epochs` times, evaluating after each.

        Recurrent state starts anew with each epoch. It is carried from batch to batch, but
        gradients do not follow it. The progress bar shows only on a terminal,
        unless `progress` says otherwise.

        With `checkpoint`, the run is saved to that file after each epoch, at Ctrl-C, and every
        `save_every` batches if that is given. If the file exists, the run carries on from it.

        With `tape`, the work on each batch is recorded and replayed: see `Tape`.
        """
        from tqdm import tqdm

        model, _ = self._model_and_loss()
        _check_fit_arguments(epochs, checkpoint, save_every)
        world = self._world(train)
        if world and world.rank:
            progress = False
        names = ["loss", *self.metrics]
        state = FitState(names if test is None else names + [f"test_{name}" for name in names])
        file = None
        if checkpoint is not None:
            file = Resumable(checkpoint, state, model, self.optimizer, train, test)
            file.begin(epochs)

        train_on = Tape(self._train_on) if tape else self._train_on
        size = len(train) if isinstance(train, Sized) else None
        bar = tqdm(
            total=size and size * epochs,
            initial=(size or 0) * state.epoch + state.batch,
            unit="batch",
            disable=None if progress is None else not progress,
        )
        with bar, deferred_interrupt(file) as safe_point:
            while state.epoch < epochs:
                bar.set_description(f"epoch {state.epoch + 1}/{epochs}", refresh=False)
                if state.batch == 0:
                    model.reset_state()
                for x, t in file.remaining() if file else train:
                    scores = train_on(x, t), _rows(train, x)
                    state.end_batch(*(pooled(world, *scores) if world else scores))
                    bar.update()
                    safe_point(save_every is not None and state.batch % save_every == 0)
                model.reset_state()
                results = state.means.result()
                if test is not None:
                    results |= {f"test_{k}": value for k, value in self.evaluate(test).items()}
                if world:  # a test loader that is not sharded is rounded differently by each rank
                    results = world.broadcast("ending an epoch", results)
                state.end_epoch(results)
                bar.set_postfix(results)
                safe_point(True)
        return state.history

    def evaluate(self, batches: Batches) -> dict[str, float]:
        """The loss and metrics, as means over the samples, in test mode and without a graph."""
        model, _ = self._model_and_loss()
        means, world = Means(), batches._world if isinstance(batches, Shard) else None
        model.reset_state()
        with test_mode(), no_grad():
            for x, t in batches:
                loss, scores = self._score(x, t)
                own = {"loss": float(loss), **scores}, _rows(batches, x)
                means.add(*(pooled(world, *own) if world else own))
        model.reset_state()
        return means.result()

    def _train_on(self, x: Any, t: Any) -> dict[str, float]:
        """All of `fit`'s work on one batch. Returns the loss and metrics before the update."""
        loss, scores = self._score(x, t)
        value = self.step(loss)
        loss.unchain_backward()
        return {"loss": value, **scores}

    def _score(self, x: Any, t: Any) -> tuple[Variable, dict[str, float]]:
        model, loss_function = self._model_and_loss()
        y = model(x)
        loss = loss_function(y, t)
        with no_grad():
            return loss, {name: _number(metric(y, t)) for name, metric in self.metrics.items()}

    def _world(self, train: Batches) -> World | None:
        """The processes that train together, if there are several."""
        hook = hook_of(self.optimizer)
        if (train if isinstance(train, Shard) else None) is not (hook.loader if hook else None):
            raise ValueError(
                "fit's loader is not the one by which the optimizer averages its gradients. Write "
                "train = distributed.parallelize(model, optimizer, train), and fit on that."
            )
        return hook._world if hook else None

    def _model_and_loss(self) -> tuple[Layer, Score]:
        if self.loss is None or not isinstance(self.model, Layer):
            raise TypeError(
                "fit and evaluate need a Layer and a loss function, as in "
                "Trainer(model, optimizer, F.softmax_cross_entropy)."
            )
        return self.model, self.loss


def _rows(batches: Batches, x: Any) -> int:
    """How many samples of the latest batch count. A process may have been dealt none."""
    return batches._rows or 0 if isinstance(batches, Shard) else len(x)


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


def _named(metrics: Iterable[Score] | Mapping[str, Score]) -> dict[str, Score]:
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

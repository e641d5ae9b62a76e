"""The training loop."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sized
from typing import Any

from dezero.config import no_grad, test_mode
from dezero.core import Variable
from dezero.history import History
from dezero.layers import Layer
from dezero.optimizers import Optimizer

Score = Callable[[Any, Any], Any]  # of a prediction and its target
Batches = Iterable[tuple[Any, Any]]


class _Means:
    """Means over samples, from means over batches of any sizes."""

    def __init__(self) -> None:
        self.totals: dict[str, float] = {}
        self.samples = 0

    def add(self, scores: Mapping[str, float], samples: int) -> None:
        for name, score in scores.items():
            self.totals[name] = self.totals.get(name, 0.0) + score * samples
        self.samples += samples

    def result(self) -> dict[str, float]:
        if not self.samples:
            raise ValueError("The data gave no batches. Give a DataLoader or a list of (x, t).")
        return {name: total / self.samples for name, total in self.totals.items()}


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
        """
        if not (isinstance(loss, Variable) and loss.size == 1):
            raise ValueError(
                f"Trainer.step got a {type(loss).__name__} of shape {getattr(loss, 'shape', ())}. "
                "Give a Variable that holds one number: reduce it with F.sum or F.mean."
            )
        value = float(loss)
        if not math.isfinite(value):
            raise FloatingPointError(
                f"The loss is {value}, so no update was made. Check the data for NaN and infinity, "
                "or lower the learning rate."
            )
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
        progress: bool | None = None,
    ) -> History:
        """Take a step for each batch (x, t) of `train`, `epochs` times, evaluating after each.

        Recurrent state starts anew with each epoch. It is carried from batch to batch, but
        gradients do not follow it. The progress bar shows only on a terminal or in a notebook,
        unless `progress` says otherwise.
        """
        from tqdm.auto import tqdm

        if not (isinstance(epochs, int) and epochs >= 0):
            raise ValueError(f"fit: epochs is {epochs!r}. Write fit(train, epochs, test).")
        size = len(train) * epochs if isinstance(train, Sized) else None
        history = History()
        disable = None if progress is None else not progress
        with tqdm(total=size, unit="batch", disable=disable) as bar:
            for epoch in range(epochs):
                bar.set_description(f"epoch {epoch + 1}/{epochs}", refresh=False)
                means = _Means()
                for loss, scores, samples in self._pass(train):
                    means.add({"loss": self.step(loss), **scores}, samples)
                    loss.unchain_backward()
                    bar.update()
                results = means.result()
                if test is not None:
                    results |= {f"test_{k}": value for k, value in self.evaluate(test).items()}
                for name, value in results.items():
                    history.setdefault(name, []).append(value)
                bar.set_postfix(results)
        return history

    def evaluate(self, batches: Batches) -> dict[str, float]:
        """The loss and metrics, as means over the samples, in test mode and without a graph."""
        means = _Means()
        with test_mode(), no_grad():
            for loss, scores, samples in self._pass(batches):
                means.add({"loss": float(loss), **scores}, samples)
        return means.result()

    def _pass(self, batches: Batches) -> Iterator[tuple[Variable, dict[str, float], int]]:
        """Each batch's loss, metrics and size."""
        if self.loss is None or not isinstance(self.model, Layer):
            raise TypeError(
                "fit and evaluate need a Layer and a loss function, as in "
                "Trainer(model, optimizer, F.softmax_cross_entropy)."
            )
        self.model.reset_state()
        for x, t in batches:
            y = self.model(x)
            loss = self.loss(y, t)
            with no_grad():
                scores = {name: float(metric(y, t)) for name, metric in self.metrics.items()}
            yield loss, scores, len(x)
        self.model.reset_state()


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

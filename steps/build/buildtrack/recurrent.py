"""The part of the check that the RNN and the LSTM share."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from buildtrack.exam import Exam, numerical_gradient

Step = Callable[[Any, Any], tuple[Any, Any]]  # from (x @ Wx + h @ Wh + b, c) to the new (h, c)
NAMES = ["Wx", "Wh", "b"]


def follows_the_step(
    exam: Exam, name: str, blocks: int, step: Step, mistakes: Mapping[str, Step]
) -> None:
    """Require the layer `name` to compute `step` over a sequence, and to manage its state."""
    layer, width = exam.get(name)(3, 2), 2 * blocks
    weights = [exam.rng.normal(0, 0.7, shape) for shape in [(3, width), (2, width), (width,)]]
    for key, array in zip(NAMES, weights):
        getattr(layer, key).data = array.copy()
    xs, gy = exam.rng.normal(size=(4, 5, 3)), exam.numbers(5, 2)  # (time, batch, features)

    def run(xs: Any, Wx: Any, Wh: Any, b: Any, step: Step = step, state: Any = None) -> Any:
        h, c = state or np.zeros((2, xs.shape[1], 2))
        for x in xs:
            h, c = step(x @ Wx + h @ Wh + b, c)
        return h, c

    def feed(xs: Any) -> Any:
        return [layer(exam.variable(x)) for x in xs][-1]

    def gradients_match(y: Any, xs: Any, state: Any, advice: str) -> None:
        layer.cleargrads()
        exam.scale(y, gy).backward()
        right = numerical_gradient(
            lambda *w: np.sum(gy * run(xs, *w, step, state)[0]), weights, 1e-6
        )
        for key, expected in zip(NAMES, right):
            what = f"the gradient of the last output with respect to {key}"
            exam.same_grad(getattr(layer, key), expected, what, otherwise=advice, tolerance=1e-5)

    exam.part("a sequence", at=f"{name}.forward")
    if blocks > 1:
        exam.if_raised(
            "broadcast|AxisError",
            "Each block should have shape (batch, hidden_size). Take all the rows and some of the "
            "columns, by indexing the Variable. `np.split` does not work on a Variable.",
        )
    exam.if_raised("NoneType|object", "In the first step there is no state yet. Treat it as zeros.")
    for t in range(1, 5):
        y, what = feed(xs[t - 1 : t]), f"step {t} of {name}"
        wrong = {text: run(xs[:t], *weights, f)[0] for text, f in mistakes.items()}
        wrong["The state is lost between steps. Store it."] = run(xs[t - 1 : t], *weights)[0]
        exam.same(exam.data(y, what), run(xs[:t], *weights)[0], f"The output of {what}", wrong)

    exam.part("backpropagation through time", at=f"{name}.forward")
    advice = "The gradient must reach the earlier steps. Keep the state as Variables, in the graph."
    gradients_match(y, xs, None, advice)

    exam.part("reset_state", at=f"{name}.reset_state")
    exam.get(f"{name}.reset_state")
    advice = "`reset_state` should forget all of the state, so that the batch size can change too."
    exam.if_raised("broadcast", advice)
    layer.reset_state()
    what, expected = "The output after `reset_state()`", run(xs[:2, :3], *weights)[0]
    exam.same(feed(xs[:2, :3]).data, expected, what, otherwise=advice)

    exam.part("detach_state", at=f"{name}.detach_state")
    exam.get(f"{name}.detach_state")
    exam.if_raised("NoneType", "`detach_state` should do nothing if there is no state yet.")
    layer.reset_state()
    layer.detach_state()
    feed(xs[:2])
    layer.detach_state()
    y, advice = feed(xs[2:]), "`detach_state` should keep the values of the state."
    exam.same(y.data, run(xs, *weights)[0], "The output after `detach_state()`", otherwise=advice)
    advice = (
        "The gradient still reaches the steps before `detach_state()`. `detach` returns a new "
        "Variable, so store its result. Do this for every Variable of the state."
    )
    gradients_match(y, xs[2:], run(xs[:2], *weights), advice)

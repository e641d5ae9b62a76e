"""The seven workloads in JAX, each step compiled whole by `jit`."""

import itertools
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks import problems
from benchmarks.problems import Step


def training(loss: Callable[..., Any], weights: list[np.ndarray], data: Iterable[Any]) -> Step:
    """Adam on `loss(params, x, t)`, over the batches in turn."""

    def update(state: Any, x: Any, t: Any) -> Any:
        params, ms, vs, count = state
        value, gs = jax.value_and_grad(loss)(params, x, t)
        count += 1
        rate = 0.001 * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        ms = [0.9 * m + 0.1 * g for m, g in zip(ms, gs)]
        vs = [0.999 * v + 0.001 * g * g for v, g in zip(vs, gs)]
        params = [p - rate * m / (jnp.sqrt(v) + 1e-8) for p, m, v in zip(params, ms, vs)]
        return (params, ms, vs, count), value

    compiled = jax.jit(update, donate_argnums=0)
    moments = [[jnp.zeros_like(w) for w in weights] for _ in range(2)]
    state = list(map(jnp.array, weights)), *moments, jnp.float32(0)
    batches = itertools.cycle([(jnp.array(x), jnp.array(t)) for x, t in data])

    def step() -> float:
        nonlocal state
        state, value = compiled(state, *next(batches))
        return float(value)

    return step


def perceptron(params: list[Any], x: Any, activation: Callable[[Any], Any]) -> Any:
    for W, b in zip(params[:-2:2], params[1:-2:2]):
        x = activation(x @ W + b)
    return x @ params[-2] + params[-1]


def cross_entropy(y: Any, t: Any) -> Any:
    return -jnp.take_along_axis(jax.nn.log_softmax(y), t[..., None], -1).mean()


def rosenbrock() -> Step:
    jax.config.update("jax_enable_x64", True)
    point = jnp.array([0.0, 2.0])

    @jax.jit
    def descend(x: Any) -> Any:
        y, g = jax.value_and_grad(lambda x: 100 * (x[1] - x[0] ** 2) ** 2 + (x[0] - 1) ** 2)(x)
        return x - 0.001 * g, y

    def step() -> float:
        nonlocal point
        point, y = descend(point)
        return float(y)

    return step


def tanh6() -> Step:
    jax.config.update("jax_enable_x64", True)
    f, x = jnp.tanh, jnp.array(1.0)
    for _ in range(6):
        f = jax.grad(f)
    compiled = jax.jit(f)
    return lambda: float(compiled(x))


def lstm() -> Step:
    def loss(params: list[Any], xs: Any, ts: Any) -> Any:
        Wx, b, Wh, W, bias = params

        def cell(state: Any, pair: Any) -> Any:
            f, i, o, u = jnp.split(pair[0] @ Wx + b + state[0] @ Wh, 4, 1)
            c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(u)
            h = jax.nn.sigmoid(o) * jnp.tanh(c)
            return (h, c), ((h @ W + bias - pair[1]) ** 2).mean()

        return jax.lax.scan(cell, (jnp.zeros((30, 100)),) * 2, (xs, ts))[1].sum()

    xs, ts, weights = problems.lstm()
    return training(loss, weights, [(xs, ts)])


def pinn() -> Step:
    def loss(params: list[Any], x: Any, t: Any) -> Any:
        slope = jax.grad(lambda x: perceptron(params, x, jnp.tanh).sum())
        return ((jax.grad(lambda x: slope(x).sum())(x) - t) ** 2).mean()

    x, t, weights = problems.pinn()
    return training(loss, weights, [(x, t)])


def mlp() -> Step:
    xs, ts, weights = problems.mlp()
    return training(
        lambda params, x, t: cross_entropy(perceptron(params, x, jax.nn.relu), t),
        weights,
        zip(xs, ts),
    )


def cnn() -> Step:
    def loss(params: list[Any], x: Any, t: Any) -> Any:
        x = x.transpose(0, 2, 3, 1)  # channels last, which XLA prefers
        for W, b in (params[0:2], params[2:4]):
            layout = "NHWC", "OIHW", "NHWC"
            x = jax.lax.conv_general_dilated(x, W, (1, 1), "SAME", dimension_numbers=layout)
            window = 1, 2, 2, 1
            x = jax.lax.reduce_window(
                jax.nn.relu(x + b), -jnp.inf, jax.lax.max, window, window, "VALID"
            )
        x = x.transpose(0, 3, 1, 2).reshape(len(x), -1)
        return cross_entropy(perceptron(params[4:], x, jax.nn.relu), t)

    xs, ts, weights = problems.cnn()
    return training(loss, weights, zip(xs, ts))


def gpt() -> Step:
    def norm(x: Any, gain: Any, bias: Any) -> Any:
        return jax.nn.standardize(x, epsilon=1e-5) * gain + bias

    def loss(params: list[Any], ids: Any, t: Any) -> Any:
        x = params[0][ids]
        z = norm(x, *params[1:3])
        q, k, v = ((z @ params[i] + params[i + 1]).reshape(*ids.shape, 4, -1) for i in (3, 5, 7))
        heads = jax.nn.dot_product_attention(q, k, v, is_causal=True)
        x = x + heads.reshape(x.shape) @ params[9] + params[10]
        x = x + perceptron(params[13:17], norm(x, *params[11:13]), jax.nn.gelu)
        return cross_entropy(x @ params[17] + params[18], t)

    xs, ts, weights = problems.gpt(256)
    return training(loss, weights, zip(xs, ts))

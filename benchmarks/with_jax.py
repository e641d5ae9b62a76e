"""The workloads in JAX, each step compiled whole by `jit`.

A step waits for its loss, and returns it as an array. Calling `float` on a JAX array would take
longer than the whole step of a scalar workload.
"""

import itertools
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental.jet import jet

from benchmarks import problems
from benchmarks.problems import RATE, RESNET_RATE, Step

# Unrolling all 30 steps takes ten times as long to compile, and the result is slower.
UNROLLED = {f"scan, unroll={n}": {"unroll": n} for n in (1, 2, 5)}
DERIVATIVES = {method: {"method": method} for method in ("nested grad", "nested jvp", "jet")}
LAYOUTS = {"channels first": {"channels_last": False}, "channels last": {"channels_last": True}}
FORMS = {
    "tanh6": DERIVATIVES,
    "lstm": UNROLLED,
    "whole_lstm": UNROLLED,
    "pinn": DERIVATIVES,
    "cnn": {
        f"{name}, pooling by {pooling}": {**layout, "pooling": pooling}
        for name, layout in LAYOUTS.items()
        for pooling in ("reduce_window", "reshape")
    },
    "resnet": LAYOUTS,
    "gpt": {"dot_product_attention": {}, "explicit attention": {"explicit": True}},
}


def forms(workload: str) -> dict[str, dict[str, Any]]:
    """The options of each form of a workload."""
    return FORMS.get(problems.parse(workload)[0], {"": {}})


def training(
    loss: Callable[..., Any], weights: list[np.ndarray], data: Iterable[Any], rate: float = RATE
) -> Step:
    """Adam on `loss(params, x, t)`, over the batches in turn."""

    def update(state: Any, x: Any, t: Any) -> Any:
        params, ms, vs, count = state
        value, gs = jax.value_and_grad(loss)(params, x, t)
        count += 1
        size = rate * jnp.sqrt(1 - 0.999**count) / (1 - 0.9**count)
        ms = [0.9 * m + 0.1 * g for m, g in zip(ms, gs)]
        vs = [0.999 * v + 0.001 * g * g for v, g in zip(vs, gs)]
        params = [p - size * m / (jnp.sqrt(v) + 1e-8) for p, m, v in zip(params, ms, vs)]
        return (params, ms, vs, count), value

    compiled = jax.jit(update, donate_argnums=0)
    moments = [[jnp.zeros_like(w) for w in weights] for _ in range(2)]
    state = list(map(jnp.array, weights)), *moments, jnp.float32(0)
    batches = itertools.cycle([(jnp.array(x), jnp.array(t)) for x, t in data])

    def step() -> jax.Array:
        nonlocal state
        state, value = compiled(state, *next(batches))
        return value.block_until_ready()

    return step


def perceptron(params: list[Any], x: Any, activation: Callable[[Any], Any]) -> Any:
    for W, b in zip(params[:-2:2], params[1:-2:2]):
        x = activation(x @ W + b)
    return x @ params[-2] + params[-1]


def cross_entropy(y: Any, t: Any) -> Any:
    return -jnp.take_along_axis(jax.nn.log_softmax(y), t[..., None], -1).mean()


def derivative(f: Callable[[Any], Any], order: int, method: str, x: Any) -> Any:
    """The derivative of an f that maps each element of x separately."""
    ones = jnp.ones_like(x)
    if method == "jet":
        return jet(f, (x,), ([ones, *[0 * ones] * (order - 1)],))[1][-1]
    for _ in range(order):
        if method == "nested jvp":
            f = partial(lambda f, x: jax.jvp(f, (x,), (ones,))[1], f)
        else:
            f = jax.grad(partial(lambda f, x: f(x).sum(), f))
    return f(x)


def rosenbrock() -> Step:
    jax.config.update("jax_enable_x64", True)
    point = jnp.array([0.0, 2.0])

    @partial(jax.jit, donate_argnums=0)
    def descend(x: Any) -> Any:
        y, g = jax.value_and_grad(lambda x: 100 * (x[1] - x[0] ** 2) ** 2 + (x[0] - 1) ** 2)(x)
        return x - 0.001 * g, y

    def step() -> jax.Array:
        nonlocal point
        point, y = descend(point)
        return y.block_until_ready()

    return step


def tanh6(method: str) -> Step:
    jax.config.update("jax_enable_x64", True)
    compiled, x = jax.jit(partial(derivative, jnp.tanh, 6, method)), jnp.array(1.0)
    return lambda: compiled(x).block_until_ready()


def lstm_cell(Wh: Any, state: Any, from_x: Any) -> Any:
    f, i, o, u = jnp.split(from_x + state[0] @ Wh, 4, 1)
    c = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * jnp.tanh(u)
    h = jax.nn.sigmoid(o) * jnp.tanh(c)
    return (h, c), h


def lstm(unroll: int, whole: bool = False) -> Step:
    """With `whole`, the input's product and the head are computed outside the loop."""

    def loss(params: list[Any], xs: Any, ts: Any) -> Any:
        Wx, b, Wh, W, bias = params
        start = (jnp.zeros((xs.shape[1], len(Wh)), xs.dtype),) * 2
        if whole:
            _, hs = jax.lax.scan(partial(lstm_cell, Wh), start, xs @ Wx + b, unroll=unroll)
            return len(xs) * ((hs @ W + bias - ts) ** 2).mean()

        def time_step(state: Any, pair: Any) -> Any:
            state, h = lstm_cell(Wh, state, pair[0] @ Wx + b)
            return state, ((h @ W + bias - pair[1]) ** 2).mean()

        return jax.lax.scan(time_step, start, (xs, ts), unroll=unroll)[1].sum()

    xs, ts, weights = problems.lstm()
    return training(loss, weights, [(xs, ts)])


whole_lstm = partial(lstm, whole=True)


def pinn(method: str) -> Step:
    def loss(params: list[Any], x: Any, t: Any) -> Any:
        curvature = derivative(lambda x: perceptron(params, x, jnp.tanh), 2, method, x)
        return ((curvature - t) ** 2).mean()

    x, t, weights = problems.pinn()
    return training(loss, weights, [(x, t)])


def mlp() -> Step:
    xs, ts, weights = problems.mlp()
    return training(
        lambda params, x, t: cross_entropy(perceptron(params, x, jax.nn.relu), t),
        weights,
        zip(xs, ts),
    )


class Layout:
    """Operations on images that are (N, H, W, C) or (N, C, H, W)."""

    def __init__(self, channels_last: bool) -> None:
        self.channels_last = channels_last
        self.pixel_axes = (1, 2) if channels_last else (2, 3)

    def shape(self, batch: Any, channel: Any, *pixel: Any) -> tuple[Any, ...]:
        return (batch, *pixel, channel) if self.channels_last else (batch, channel, *pixel)

    def convert(self, problem: problems.Problem) -> tuple[list[np.ndarray], Iterable[Any]]:
        """The weights and the batches in this layout, so that no step has to transpose them."""
        xs, ts, weights = problem
        if self.channels_last:
            xs = xs.transpose(0, 1, 3, 4, 2)
            weights = [w.transpose(2, 3, 1, 0) if w.ndim == 4 else w for w in weights]
        return weights, zip(xs, ts)

    def per_channel(self, vector: Any) -> Any:
        return vector.reshape(self.shape(1, -1, 1, 1))

    def conv(self, x: Any, W: Any, stride: int = 1) -> Any:
        names = ("NHWC", "HWIO", "NHWC") if self.channels_last else ("NCHW", "OIHW", "NCHW")
        pad = W.shape[names[1].index("H")] // 2
        return jax.lax.conv_general_dilated(
            x, W, (stride, stride), [(pad, pad)] * 2, dimension_numbers=names
        )

    def max_pool(self, x: Any, size: int, pad: int = 0) -> Any:
        """With stride 2."""
        window, strides = self.shape(1, 1, size, size), self.shape(1, 1, 2, 2)
        pads = [(n, n) for n in self.shape(0, 0, pad, pad)]
        return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, window, strides, pads)

    def max_pool_by_reshape(self, x: Any) -> Any:
        """Of 2x2 windows that do not overlap."""
        first = self.pixel_axes[0]
        half = x.shape[first] // 2
        return x.reshape(self.shape(len(x), -1, half, 2, half, 2)).max((first + 1, first + 3))


def cnn(channels_last: bool, pooling: str) -> Step:
    layout = Layout(channels_last)
    pool = layout.max_pool_by_reshape if pooling == "reshape" else partial(layout.max_pool, size=2)

    def loss(params: list[Any], x: Any, t: Any) -> Any:
        for W, b in (params[0:2], params[2:4]):
            x = pool(jax.nn.relu(layout.conv(x, W) + layout.per_channel(b)))
        x = x.transpose(0, 3, 1, 2) if channels_last else x
        return cross_entropy(perceptron(params[4:], x.reshape(len(x), -1), jax.nn.relu), t)

    return training(loss, *layout.convert(problems.cnn()))


def resnet(channels_last: bool, stem: str = "cifar") -> Step:
    """Batch norm keeps no running averages here. That saves JAX a little work."""
    layout, shape = Layout(channels_last), problems.resnet_shape(stem)

    def loss(params: list[Any], x: Any, t: Any) -> Any:
        remaining = iter(params)

        def conv_and_norm(x: Any, stride: int) -> Any:
            W, gamma, beta = itertools.islice(remaining, 3)
            x = jax.nn.standardize(layout.conv(x, W, stride), (0, *layout.pixel_axes), epsilon=1e-5)
            return x * layout.per_channel(gamma) + layout.per_channel(beta)

        x = jax.nn.relu(conv_and_norm(x, shape.stem[2]))
        x = layout.max_pool(x, 3, pad=1) if shape.pooled else x
        for _, _, stride in shape.blocks:
            h = conv_and_norm(jax.nn.relu(conv_and_norm(x, stride)), 1)
            x = jax.nn.relu(h + (conv_and_norm(x, stride) if stride > 1 else x))
        W, b = remaining
        return cross_entropy(x.mean(layout.pixel_axes) @ W + b, t)

    return training(loss, *layout.convert(problems.resnet(stem)), RESNET_RATE)


def explicit_attention(q: Any, k: Any, v: Any) -> Any:
    """Causal attention on arrays (batch, length, heads, width), by batched matrix products."""
    q, k, v = (a.swapaxes(1, 2) for a in (q, k, v))
    scores = jnp.where(jnp.tri(q.shape[2], dtype=bool), q @ k.mT * q.shape[3] ** -0.5, -jnp.inf)
    return (jax.nn.softmax(scores) @ v).swapaxes(1, 2)


def gpt(explicit: bool = False, width: int = 256) -> Step:
    attend = (
        explicit_attention if explicit else partial(jax.nn.dot_product_attention, is_causal=True)
    )

    def norm(x: Any, gain: Any, bias: Any) -> Any:
        return jax.nn.standardize(x, epsilon=1e-5) * gain + bias

    def loss(params: list[Any], ids: Any, t: Any) -> Any:
        x = params[0][ids]
        z = norm(x, *params[1:3])
        q, k, v = ((z @ params[i] + params[i + 1]).reshape(*ids.shape, 4, -1) for i in (3, 5, 7))
        x = x + attend(q, k, v).reshape(x.shape) @ params[9] + params[10]
        x = x + perceptron(params[13:17], norm(x, *params[11:13]), jax.nn.gelu)
        return cross_entropy(x @ params[17] + params[18], t)

    xs, ts, weights = problems.gpt(width)
    return training(loss, weights, zip(xs, ts))


def gelu(width: int = 512) -> Step:
    def loss(params: list[Any], x: Any, t: Any) -> Any:
        return ((jax.nn.gelu(x @ params[0]) @ params[1] - t) ** 2).sum() / len(x)

    xs, ts, weights = problems.gelu(width)
    return training(loss, weights, zip(xs, ts))

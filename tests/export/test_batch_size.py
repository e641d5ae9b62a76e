"""Programs that use the batch size are exported for every size, or refused."""

import numpy as np
import pytest

import dezero
import dezero.functions as F
from tests.export.running import check, exported, floats

FOLLOWING = {
    "mean": lambda x: x - x.mean(0),
    "variance": lambda x: F.var(F.concat([x, 2 * x]), 0, ddof=1),
    "reciprocal": lambda x: x * (1 / len(x)),
    "root": lambda x: x / np.sqrt(len(x)),
    "pairs": lambda x: (x[:, None] * x).reshape(len(x) ** 2, 3).mean(0),
    "two batch axes": lambda x: (x @ x.T)[..., None].reshape(len(x), 1, len(x)),
    "tiled rows": lambda x: x * np.tile(np.float32([1, 2, 3]), (len(x), 1)),
    "arange": lambda x: x[np.arange(len(x)), x.argmax(1)],
    "triangle": lambda x: np.triu(np.ones((len(x), len(x)), np.float32), 1) @ x,
    "band": lambda x: np.tril(np.triu(x @ x.T, -8), 20),
    "einsum": lambda x: F.einsum("bi,ij,jk->bk", x, np.eye(3, 4, dtype="f"), np.eye(4, dtype="f")),
    "distances": lambda x: 1 / (F.sum((x[:, None] - x) ** 2, -1) + np.eye(len(x), dtype="f")) > 1,
    "differences": lambda x: x[1:] - x[:-1],
    "the last row": lambda x: x[len(x) - 1] + x[-1] + x[0] + x[::-1],
    "a constant output": lambda x: np.zeros((len(x), 2)),
    "assignment": lambda x: x.at[:, 1].set(x[:, 0]).at[x > 1].set(0.0),
    "the gradient of slices": lambda x: dezero.grad(x[:, 1:] * x[:, [0, 0]], [x]),
    "sorted": lambda x: np.cumsum(np.sort(x, 0), 0),
    "scan over the batch": lambda x: dezero.scan(lambda c, r: (c + r, c * r), x[0], x),
}


@pytest.mark.parametrize("example", [1, 3, 4])
@pytest.mark.parametrize("name", FOLLOWING)
def test_every_batch_size(tmp_path, name, example):
    check(FOLLOWING[name], tmp_path, floats(3), example)


REFUSED = {
    "a loop": (lambda x: F.stack([row.sum() for row in x]), "not make the same calls"),
    "a branch": (lambda x: x * 2 if len(x) > 3 else x + 2, "call 1 is (Add or Mul|Mul or Add)"),
    "a logarithm": (lambda x: x * np.log(len(x)), "not a simple function of the batch size"),
    "half": (lambda x: x * (len(x) // 2), "not a simple function"),
    "the first rows": (lambda x: x[:9].mean(), "not linear in the batch size"),
    "two rows": (lambda x: x[-2:], "not linear in the batch size"),
    "a limit": (lambda x: x * min(len(x), 64), "not a simple function"),
    "clipped positions": (lambda x: x * np.minimum(np.arange(len(x)), 7)[:, None], "a constant of"),
    "chunks": (
        lambda x: F.concat([x[i : i + 100] for i in range(0, len(x), 100)]),
        "not make the same calls",
    ),
    "every other row": (lambda x: x[::2].mean(), "not linear in the batch size"),
    "linspace": (lambda x: x * np.linspace(0, 1, len(x))[:, None], "a constant of shape"),
    "split": (lambda x: F.split(x, [1]), "Split divides the batch"),
}


@pytest.mark.parametrize("example", [1, 4])
@pytest.mark.parametrize("name", REFUSED)
def test_what_needs_a_fixed_batch(tmp_path, name, example):
    f, message = REFUSED[name]
    with pytest.raises(dezero.ExportError, match=f"{message}.*batch_axes=None"):
        exported(f, tmp_path, *floats(3)(example))
    check(f, tmp_path, floats(3), example, sizes=[example], batch_axes=None)


def test_an_input_without_a_batch_axis(tmp_path):
    def f(x):
        return x @ np.ones((4, 2), np.float32)

    with pytest.raises(
        dezero.ExportError, match=r"batch of 2 instead of 4.*batch_axes=None.*MatMul"
    ):
        exported(f, tmp_path, *floats()(4))
    check(f, tmp_path, floats(), sizes=[4], batch_axes=None)


def test_a_scalar_input_and_a_batch_on_another_axis(tmp_path):
    def inputs(size):
        return np.array(np.random.rand()), np.random.randn(3, size), np.random.randn(size)

    check(lambda t, x, y: t * x + y, tmp_path, inputs, batch_axes=(None, -1, 0))

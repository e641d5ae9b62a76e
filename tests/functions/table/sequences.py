"""What transformers are made of."""

import numpy as np
from scipy import special

import dezero.functions as F
from tests.functions.table.row import Row, normal, torch

IDS = np.array([[3, 0, 3], [1, 3, 0]], np.uint8)
SOME_KEYS = np.array([[1, 0, 1, 1], [0, 1, 0, 0], [1, 1, 0, 1]], bool)
A_BLIND_QUERY = SOME_KEYS & [[True], [False], [True]]


def layer_norm(case, *shapes):
    def reference(x, gain=1, bias=0):
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(
            x.var(-1, keepdims=True) + 1e-5
        ) * gain + bias

    def peer(x, *rest):
        return torch.nn.functional.layer_norm(x, x.shape[-1:], *rest)

    return Row(f"layer_norm:{case}", F.layer_norm, reference, peer, [normal(*s) for s in shapes])


def rms_norm(case, *shapes, eps=None):
    def reference(x, gain=1):
        return gain * x / np.sqrt(np.mean(x**2, -1, keepdims=True) + (eps or 2.0**-52))

    def peer(x, gain=None):
        return torch.nn.functional.rms_norm(x, x.shape[-1:], gain, eps)

    inputs = [normal(*s) for s in shapes]
    return Row(f"rms_norm:{case}", lambda *xs: F.rms_norm(*xs, eps=eps), reference, peer, inputs)


def attention(case, *shapes, mask=None, causal=False):
    """A fourth shape is that of an additive mask, which is differentiated too."""
    queries, keys = shapes[0][-2], shapes[1][-2]
    fixed = np.zeros((queries, keys)) if mask is None else mask
    fixed = np.where(fixed, 0, -np.inf) if fixed.dtype == bool else fixed
    if causal:
        later = np.arange(keys) > np.arange(keys - queries, keys)[:, None]
        fixed = np.where(later, -np.inf, fixed)
    sees = np.isfinite(fixed).any(-1, keepdims=True)
    fixed = np.where(sees, fixed, 0)

    def ours(q, k, v, learned=None):
        return F.attention(q, k, v, mask if learned is None else learned, causal)

    def reference(q, k, v, learned=0):
        scores = q @ np.swapaxes(k, -1, -2) / np.sqrt(q.shape[-1]) + fixed + learned
        return special.softmax(scores, -1) @ v * sees

    def peer(q, k, v, learned=0):  # PyTorch's own attention has no second derivative on the CPU
        scores = q @ k.mT / q.shape[-1] ** 0.5 + torch.tensor(fixed) + learned
        return scores.softmax(-1) @ v * torch.tensor(sees)

    return Row(f"attention:{case}", ours, reference, peer, [normal(*s) for s in shapes])


ROWS = [
    Row(
        "gelu",
        F.gelu,
        lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
        lambda x: torch.nn.functional.gelu(x, approximate="tanh"),
        [2 * normal(3, 4)],
    ),
    Row(
        "gelu:0-d",
        F.gelu,
        lambda x: x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))),
        lambda x: torch.nn.functional.gelu(x, approximate="tanh"),
        [normal()],
    ),
    Row(
        "embed_id",
        lambda W: F.embed_id(IDS, W),
        lambda W: W[IDS],
        lambda W: torch.nn.functional.embedding(torch.tensor(IDS).long(), W),
        [normal(5, 2)],
        opaque="CheckRange",
    ),
    Row(
        "embed_id:one id",
        lambda W: F.embed_id(2, W),
        lambda W: W[2],
        lambda W: W[2],
        [normal(3)],
        opaque="CheckRange",
    ),
    layer_norm("bare", (5,)),
    layer_norm("gain", (3, 5), (5,)),
    layer_norm("gain and bias", (2, 3, 5), (5,), (5,)),
    attention("plain", (3, 2), (4, 2), (4, 3)),
    attention("causal", (2, 3, 2), (2, 3, 2), (2, 3, 2), causal=True),
    attention("causal, last queries", (2, 2), (4, 2), (4, 3), causal=True),
    attention("broadcast", (2, 1, 3, 2), (2, 4, 2), (3, 1, 1, 4, 1)),
    attention("boolean", (2, 3, 2), (4, 2), (4, 3), mask=SOME_KEYS, causal=True),
    attention("a blind query", (3, 2), (4, 2), (4, 3), mask=A_BLIND_QUERY),
    attention("-inf", (3, 2), (4, 2), (4, 3), mask=np.where(A_BLIND_QUERY, 0.5, -np.inf)),
    attention("learned mask", (3, 2), (4, 2), (4, 3), (2, 1, 4), causal=True),
    rms_norm("bare", (5,), eps=0.1),
    rms_norm("gain", (2, 3, 5), (5,)),
    Row(
        "gelu:exact",
        lambda x: F.gelu(x, exact=True),
        lambda x: x * special.ndtr(x),
        lambda x: torch.nn.functional.gelu(x),
        [2 * normal(3, 4)],
        opaque="Erfc",
    ),
    Row(
        "silu",
        F.silu,
        lambda x: x * special.expit(x),
        lambda x: torch.nn.functional.silu(x),
        [2 * normal(3, 4)],
    ),
    Row(
        "elu",
        lambda x: F.elu(x, 0.7),
        lambda x: np.where(x > 0, x, 0.7 * np.expm1(x)),
        lambda x: torch.nn.functional.elu(x, 0.7),
        [2 * normal(3, 4)],
    ),
]

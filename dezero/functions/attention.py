"""Scaled dot-product attention."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from dezero import backend
from dezero.backend import Array, arange_like, xp
from dezero.backend.accumulation import in_float32
from dezero.core import NonDifferentiable, Operand, Variable, lift
from dezero.functions.elementwise import AsType, as_floating
from dezero.functions.fused import Fused
from dezero.functions.selection import where
from dezero.functions.shape import swapaxes
from dezero.functions.softmax import Softmax, largest


def _masked_softmax(scores: Array) -> Array:
    """The softmax of each row, in place. A row that is all -inf becomes zeros."""
    row_max = largest(scores, -1)
    all_masked = row_max == -math.inf
    scores -= xp.where(all_masked, 0, row_max)
    xp.exp(scores, out=scores)
    scores *= 1 / (backend.sum(scores, -1, keepdims=True) + all_masked)
    return scores


class MaskedSoftmax(Softmax, traceable=True):
    """Softmax that maps a row of -inf to zeros. Its derivatives, multiples of y, are then 0 too."""

    @in_float32
    def forward(self, x: Array) -> Array:
        return _masked_softmax(x.copy())


class Attention(Fused, traceable=True):
    """softmax(q kᵀ / sqrt(d) + bias) v. The bias is an optional fourth input."""

    _num_saved = 1
    _broadcasts = True

    def plain(self, q: Variable, k: Variable, v: Variable, *bias: Variable) -> Variable:
        scores = q / math.sqrt(q.shape[-1]) @ swapaxes(k, -1, -2)
        return MaskedSoftmax(-1)(sum(bias, scores)) @ v

    @in_float32
    def forward(self, q: Array, k: Array, v: Array, *bias: Array) -> tuple[Any, Array]:
        scores = (q * (1 / math.sqrt(q.shape[-1]))) @ k.swapaxes(-1, -2)
        p = _masked_softmax(sum(bias, scores))
        return backend.matmul(p, v), p

    @in_float32
    def gradients(self, gy: Array, *arrays: Array, needs: Sequence[bool]) -> Any:
        q, k, v, *_, p = arrays
        gscores = gy @ v.swapaxes(-1, -2)
        gscores -= backend.sum(gscores * p, -1, keepdims=True)
        gscores *= p
        scale = 1 / math.sqrt(q.shape[-1])
        gq = backend.matmul(gscores, k) * scale if needs[0] else None
        gk = gscores.swapaxes(-1, -2) @ q * scale if needs[1] else None
        gv = p.swapaxes(-1, -2) @ gy if needs[2] else None
        return gq, gk, gv, gscores


class CausalMask(NonDifferentiable, traceable=True):
    """(queries, keys): True unless the key is later. The last query and last key are aligned."""

    def forward(self, q: Array, k: Array) -> Any:
        queries, keys = q.shape[-2], k.shape[-2]
        return arange_like(q, keys) <= arange_like(q, queries)[:, None] + (keys - queries)


def attention(
    q: Operand, k: Operand, v: Operand, mask: Operand | None = None, causal: bool = False
) -> Variable:
    """softmax(q kᵀ / sqrt(d)) v, for q (..., queries, d), k (..., keys, d) and v (..., keys, e).

    Leading axes broadcast. `mask` broadcasts to (..., queries, keys). A boolean mask allows
    attention where it is True, and a float mask is added to the scores. `causal` hides later keys
    from each query; if there are fewer queries than keys, the queries are the last positions.
    A query whose keys are all masked gives zeros.
    """
    q, k, v = as_floating(q), as_floating(k), as_floating(v)
    bias = None if mask is None else lift(mask)
    _check_inputs(q, k, v, bias)
    minus_inf = lift(-math.inf, [q])
    if bias is not None and bias.dtype == bool:
        bias = where(bias, 0, minus_inf)
    elif bias is not None and bias.dtype != q.dtype and not bias.requires_grad:
        bias = AsType(q.dtype)(bias)  # np.zeros((n, n)) must not promote float32 to float64
    if causal:
        bias = where(CausalMask()(q, k), 0 if bias is None else bias, minus_inf)
    return Attention()(q, k, v) if bias is None else Attention()(q, k, v, bias)


def _check_inputs(q: Variable, k: Variable, v: Variable, mask: Variable | None) -> None:
    if mask is not None and mask.dtype.kind not in "bf":
        raise TypeError(
            f"attention: the mask is {mask.dtype}, which could be meant to select or to add. Give "
            "booleans, as in mask == 1, or floats to add to the scores."
        )
    try:
        (*_, queries, d), (*_, keys, _) = q.shape, k.shape
        scores = (*np.broadcast_shapes(q.shape[:-2], k.shape[:-2], v.shape[:-2]), queries, keys)
        masked = np.broadcast_shapes(scores, () if mask is None else mask.shape)
        fits = d == k.shape[-1] and v.shape[-2:-1] == (keys,) and masked[-2:] == scores[-2:]
    except ValueError:
        fits = False
    if not (fits and d and keys):
        raise ValueError(
            f"attention: the shapes do not fit: q is {q.shape}, k is {k.shape}, v is {v.shape}"
            f"{'' if mask is None else f', the mask is {mask.shape}'}. Give q (..., queries, d), "
            "k (..., keys, d), v (..., keys, e) and a mask (..., queries, keys), with at least one "
            "key, and leading axes that broadcast."
        )

"""The parts of a transformer. Sequences have shape (..., length, width)."""

import math
from typing import Any

import numpy as np

from dezero.core import Operand, Variable, lift
from dezero.functions import attention, concat, expand_dims, gelu, swapaxes, where
from dezero.functions.transfer import to_device_of
from dezero.layers.base import Layer
from dezero.layers.dropout import Dropout
from dezero.layers.init import check_sizes
from dezero.layers.linear import Linear
from dezero.layers.normalization import LayerNorm


class MultiHeadAttention(Layer):
    """Multi-head attention, with the linear projections `query`, `key`, `value` and `out`.

    The width is divided among the `heads`. With `causal`, no position attends to a later one.
    """

    def __init__(
        self, width: int, heads: int, *, causal: bool = False, dtype: Any = np.float32
    ) -> None:
        check_sizes(self, width=width, heads=heads)
        if width % heads:
            raise ValueError(
                f"MultiHeadAttention: {heads} heads do not divide a width of {width}. "
                "Give a width that is a multiple of the number of heads."
            )
        self.width, self.heads, self.causal = width, heads, causal
        self.query, self.key, self.value, self.out = (
            Linear(width, dtype=dtype, in_size=width) for _ in range(4)
        )

    def forward(
        self,
        x: Operand,
        memory: Operand | None = None,
        *,
        mask: Operand | None = None,
        cache: list[Variable] | None = None,
        key_padding_mask: Operand | None = None,
    ) -> Variable:
        """Let x attend to `memory`, or to itself.

        `mask` is as in `F.attention`: (..., queries, keys), or with an axis for the heads before
        those two. `cache` is a key-value cache: a list, initially empty, that keeps the keys and
        values of earlier calls. With it, pass only the new positions in each call.

        `key_padding_mask` is (batch, keys). As in PyTorch, it is True for the keys to ignore,
        whereas `mask` is True for those to attend to. With a cache, it covers the cached keys too.
        """
        if memory is not None and cache is not None:
            raise ValueError(
                "MultiHeadAttention: a cache is for self-attention, and would take in `memory` "
                "again at every call. Leave it out."
            )
        x = self._checked_input(x)
        memory = x if memory is None else self._checked_input(memory)
        q, k, v = map(self._split_heads, (self.query(x), self.key(memory), self.value(memory)))
        if cache:
            k, v = concat([cache[0], k], -2), concat([cache[1], v], -2)
        mask = None if mask is None else lift(mask)
        if mask is not None and 2 < mask.ndim < q.ndim:
            mask = expand_dims(mask, -3)  # otherwise its batch axis would align with the heads
        if key_padding_mask is not None:
            mask = _without_padding(mask, lift(key_padding_mask), k)
        y = swapaxes(attention(q, k, v, mask, self.causal), -3, -2)
        if cache is not None:
            cache[:] = k, v
        joined: Variable = self.out(y.reshape(*y.shape[:-2], self.width))
        return joined

    def _checked_input(self, x: Operand) -> Variable:
        x = lift(x)
        if x.ndim < 2 or x.shape[-1] != self.width or x.dtype == bool:
            raise ValueError(
                f"MultiHeadAttention got {x.dtype} of shape {x.shape}. Give (batch, length, "
                f"{self.width}), and pass a mask by keyword: mask=..."
            )
        return x

    def _split_heads(self, x: Variable) -> Variable:
        """(..., length, width) as (..., heads, length, width / heads)."""
        return swapaxes(x.reshape(*x.shape[:-1], self.heads, self.width // self.heads), -3, -2)

    def _architecture(self) -> dict[str, int | float | str]:
        return {"heads": int(self.heads), "causal": str(bool(self.causal))}


def _without_padding(mask: Variable | None, padding: Variable, k: Variable) -> Variable:
    """`mask`, with the padding among the keys k (..., heads, keys, d) hidden as well."""
    shape = (*k.shape[:-3], k.shape[-2])
    if padding.dtype != bool or padding.shape != shape:
        raise ValueError(
            f"MultiHeadAttention: key_padding_mask is {padding.dtype} of shape {padding.shape}. "
            f"Give booleans of shape {shape}, which are True for padding, as in ids == pad_id."
        )
    padding = to_device_of(padding, k)[..., None, None, :]
    if mask is None:
        return ~padding
    if mask.dtype == bool:
        return mask & ~padding
    return where(padding, -math.inf, mask) if mask.dtype.kind == "f" else mask  # which is refused


class TransformerBlock(Layer):
    """A pre-norm block: self-attention, then a GELU feed-forward network, each with a residual.

    The network is `hidden` wide, by default 4 * width. `dropout` applies to both residual branches.
    """

    def __init__(
        self,
        width: int,
        heads: int,
        hidden: int | None = None,
        *,
        causal: bool = False,
        dropout: float = 0.0,
        dtype: Any = np.float32,
    ) -> None:
        self.norm1 = LayerNorm(width, dtype=dtype)
        self.attention = MultiHeadAttention(width, heads, causal=causal, dtype=dtype)
        self.norm2 = LayerNorm(width, dtype=dtype)
        self.up = Linear(4 * width if hidden is None else hidden, dtype=dtype, in_size=width)
        self.down = Linear(width, dtype=dtype, in_size=self.up.out_size)
        self.dropout = Dropout(dropout)

    def forward(
        self,
        x: Operand,
        mask: Operand | None = None,
        *,
        cache: list[Variable] | None = None,
        key_padding_mask: Operand | None = None,
    ) -> Variable:
        """`mask`, `cache` and `key_padding_mask` are as in `MultiHeadAttention`."""
        options = {"mask": mask, "cache": cache}
        if key_padding_mask is not None:  # `attention` may have been replaced by a layer without it
            options["key_padding_mask"] = key_padding_mask
        h: Variable = x + self.dropout(self.attention(self.norm1(x), **options))
        y: Variable = h + self.dropout(self.down(gelu(self.up(self.norm2(h)))))
        return y

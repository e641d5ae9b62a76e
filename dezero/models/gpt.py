"""A language model in the layout of GPT-2."""

import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from dezero.backend import Array, to_host
from dezero.core import Operand, Variable, lift, no_grad, test_mode
from dezero.files import StrPath
from dezero.layers import Dropout, EmbedID, LayerNorm, TransformerBlock
from dezero.layers.init import check_sizes
from dezero.models import gpt2_files, sampling
from dezero.models.base import Model
from dezero.storage.arrays import open_arrays

Caches = list[list[Variable]]  # for each block, the keys and values of the positions so far


class GPT(Model):
    """From integer ids (batch, length) to float32 logits (batch, length, vocab_size).

    The logits at each position score the id that comes next, and depend on no later id. The length
    is at most `context`. `dropout` acts on the embeddings and on what each block adds.
    """

    def __init__(
        self,
        vocab_size: int,
        context: int,
        width: int,
        heads: int,
        depth: int,
        *,
        dropout: float = 0.0,
    ) -> None:
        check_sizes(self, vocab_size=vocab_size, context=context, width=width, depth=depth)
        self.vocab_size, self.context = vocab_size, context
        self.tokens = EmbedID(vocab_size, width, dtype=np.float32)
        self.positions = EmbedID(context, width, dtype=np.float32)
        self.dropout = Dropout(dropout)
        self.blocks = [
            TransformerBlock(width, heads, causal=True, dropout=dropout) for _ in range(depth)
        ]
        self.norm = LayerNorm(width)
        self._scale_weights()

    def _scale_weights(self) -> None:
        """Bring the freshly drawn weights to GPT-2's standard deviation of 0.02."""
        self.tokens.W.data *= 0.02
        self.positions.W.data *= 0.02
        for block in self.blocks:
            attention = block.attention
            adding = attention.out, block.down  # smaller, so that x does not grow with the depth
            for layer in (attention.query, attention.key, attention.value, block.up, *adding):
                std = 0.02 / math.sqrt(2 * len(self.blocks)) if layer in adding else 0.02
                layer.W.data *= std * math.sqrt(len(layer.W))  # it was 1 / sqrt(inputs)

    def forward(self, ids: Operand) -> Variable:
        ids = lift(ids)
        if ids.ndim != 2 or ids.size == 0:
            raise ValueError(
                f"GPT got ids of shape {ids.shape}. Give (batch, length), with at least one id. "
                "For a single sequence, write ids[None]."
            )
        if ids.shape[1] > self.context:
            raise ValueError(
                f"GPT got a sequence of {ids.shape[1]} ids, which is longer than its context of "
                f"{self.context}. Cut the sequence, or build the model with a larger context."
            )
        return self._logits(self._features(ids))

    def _features(self, ids: Variable, caches: Caches | None = None) -> Variable:
        """The last block's output for the ids, which follow whatever the caches have seen."""
        start = caches[0][0].shape[-2] if caches and caches[0] else 0
        positions = self.positions.W[start : start + ids.shape[1]]
        x: Variable = self.dropout(self.tokens(ids) + positions)
        for i, block in enumerate(self.blocks):
            x = block(x, cache=caches[i] if caches else None)
        return x

    def _logits(self, x: Variable) -> Variable:
        """The head is tied: each id is scored by the product with its own embedding."""
        y: Variable = self.norm(x) @ self.tokens.W.T
        return y

    def generate(
        self,
        prompt: Any,
        count: int,
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
        cache: bool = True,
    ) -> Array:
        """The ids of `prompt`, (length,) or (batch, length), followed by `count` new ones.

        Each is drawn from softmax(logits / temperature) over the `top_k` likeliest, by `np.random`.
        A temperature of 0 takes the likeliest. The model sees the last `context` ids, in test mode.
        `cache` keeps keys and values from step to step, which saves time and changes nothing else.
        """
        new = self.stream(prompt, count, temperature=temperature, top_k=top_k, cache=cache)
        old = sampling.checked_prompt(prompt, self.vocab_size)
        return np.concatenate([old, *(ids[..., None] for ids in new)], -1)

    def stream(
        self,
        prompt: Any,
        count: int,
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
        cache: bool = True,
    ) -> Iterator[Any]:
        """The new ids of `generate` as they are drawn: one a step, or an array for a batch."""
        sampling.check_settings(count, temperature, top_k)
        ids = sampling.checked_prompt(prompt, self.vocab_size)
        steps = self._steps(np.atleast_2d(ids), count, temperature, top_k, cache)
        return steps if ids.ndim == 2 else (new[0] for new in steps)

    def _steps(
        self, ids: Array, count: int, temperature: float, top_k: int | None, cache: bool
    ) -> Iterator[Array]:
        caches: Caches | None = [[] for _ in self.blocks] if cache else None
        for step in range(count):
            if ids.shape[1] > self.context:
                # The window slides. Every id gets another position, so no key can be kept.
                ids, caches = ids[:, -self.context :], None
            unseen = ids[:, -1:] if caches and step else ids
            with test_mode(), no_grad():  # not around the yield, or the caller would run in them
                logits = self._logits(self._features(lift(unseen), caches)[:, -1])
            new = sampling.draw(to_host(logits.data), temperature, top_k)
            ids = np.concatenate([ids, new[:, None]], 1)
            yield new

    @classmethod
    def from_pretrained(cls, source: StrPath) -> Self:
        """A GPT-2, by its name on the Hugging Face hub, such as "openai-community/gpt2".

        `source` may also be a folder that holds config.json and model.safetensors.
        """
        sizes, path = gpt2_files.find(source)
        with open_arrays(path) as file:
            weights = gpt2_files.Weights(file, sizes)  # checked before any memory is spent
            model = cls(*sizes)
            weights.copy_to(model)
        return model

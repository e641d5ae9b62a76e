"""A language model with the architecture of GPT-2."""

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
from dezero.models.hub import locate
from dezero.storage.arrays import open_arrays

Caches = list[list[Variable]]  # for each block, the keys and values of the positions so far


class GPT(Model):
    """From integer ids (batch, length) to float32 logits (batch, length, vocab_size).

    The logits at each position predict the next id, and do not depend on later ids. The length is
    at most `context`. `dropout` applies to the embeddings and to each residual branch.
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

        # Rescale the initial weights to GPT-2's standard deviation of 0.02.
        self.tokens.W.data *= 0.02
        self.positions.W.data *= 0.02
        for block in self.blocks:
            attention = block.attention
            residual = attention.out, block.down  # smaller, so that x does not grow with the depth
            for layer in (attention.query, attention.key, attention.value, block.up, *residual):
                std = 0.02 / math.sqrt(2 * depth) if layer in residual else 0.02
                layer.W.data *= std * math.sqrt(len(layer.W))  # it was 1 / sqrt(fan_in)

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
        """The last block's output for the ids, which come after the positions in the caches."""
        start = caches[0][0].shape[-2] if caches and caches[0] else 0
        positions = self.positions.W[start : start + ids.shape[1]]
        x: Variable = self.dropout(self.tokens(ids) + positions)
        for i, block in enumerate(self.blocks):
            x = block(x, cache=caches[i] if caches else None)
        return x

    def _logits(self, x: Variable) -> Variable:
        """Weight tying: the output layer uses the matrix of the token embedding."""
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

        Each is sampled with `np.random` from softmax(logits / temperature) over the `top_k` most
        likely ids. A temperature of 0 is greedy decoding. The model runs in test mode, on the last
        `context` ids. `cache` reuses keys and values, which is faster and gives the same result.
        """
        sampling.check_settings(count, temperature, top_k)
        ids = sampling.checked_prompt(prompt, self.vocab_size)
        new = self._decode(ids, count, temperature, top_k, cache)
        return np.concatenate([ids, *(step[..., None] for step in new)], -1)

    def stream(
        self,
        prompt: Any,
        count: int,
        *,
        temperature: float = 1.0,
        top_k: int | None = None,
        cache: bool = True,
    ) -> Iterator[Any]:
        """Yield the new ids of `generate` step by step: one id, or an array of ids for a batch."""
        sampling.check_settings(count, temperature, top_k)
        ids = sampling.checked_prompt(prompt, self.vocab_size)
        return self._decode(ids, count, temperature, top_k, cache)

    def _decode(
        self, prompt: Array, count: int, temperature: float, top_k: int | None, cache: bool
    ) -> Iterator[Any]:
        ids = np.atleast_2d(prompt)
        caches: Caches | None = [[] for _ in self.blocks] if cache else None
        for step in range(count):
            if ids.shape[1] > self.context:
                # The window slides and every position changes, so the caches are invalid.
                ids, caches = ids[:, -self.context :], None
            new_ids = ids[:, -1:] if caches and step else ids
            with test_mode(), no_grad():  # not around the yield, which would affect the caller
                logits = self._logits(self._features(lift(new_ids), caches)[:, -1])
            new = sampling.draw(to_host(logits.data), temperature, top_k)
            ids = np.concatenate([ids, new[:, None]], 1)
            yield new if prompt.ndim == 2 else new[0]

    @classmethod
    def from_pretrained(cls, source: StrPath) -> Self:
        """A GPT-2, by its name on the Hugging Face hub, such as "openai-community/gpt2".

        `source` may also be a folder that holds config.json and model.safetensors.
        """
        sizes = gpt2_files.read_sizes(locate(source, "config.json"))  # before the large download
        with open_arrays(locate(source, "model.safetensors")) as file:
            gpt2_files.check_weights(file, sizes)  # before the model's memory is allocated
            model = cls(*sizes)
            gpt2_files.copy_weights(file, model)
        return model

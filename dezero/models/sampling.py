"""Sampling the next id from a language model's logits, on the CPU."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np

from dezero.backend import Array, to_host
from dezero.backend.masked import check_unmasked
from dezero.core import Variable


def draw(logits: Array, temperature: float, top_k: int | None) -> Array:
    """For each row, an id drawn from softmax(logits / temperature) over its `top_k` highest."""
    if not np.isfinite(logits.max(-1)).all():
        raise FloatingPointError(
            "The model's logits hold NaN or infinity, so no id can be drawn. Its training may have "
            "diverged: load earlier weights, or train again at a lower rate."
        )
    if top_k is not None and top_k < logits.shape[-1]:
        lowest = np.partition(logits, -top_k)[:, -top_k, None]
        logits = np.where(logits < lowest, -np.inf, logits)
    if temperature:
        # The Gumbel-max trick: the argmax of logits plus Gumbel noise is a sample of the softmax.
        # We scale the noise, since dividing the logits by a tiny temperature would overflow.
        logits = logits + temperature * np.random.gumbel(size=logits.shape)
    return np.asarray(logits.argmax(-1))


def check_settings(count: Any, temperature: Any, top_k: Any) -> None:
    """Raise an error for sampling settings that are not valid."""
    if not (isinstance(count, Integral) and int(count) >= 0):
        raise ValueError(f"count is {count!r}. Give the number of new ids, from 0 upwards.")
    if not (isinstance(temperature, Real) and 0 <= float(temperature) < math.inf):
        raise ValueError(
            f"temperature is {temperature!r}. Give a positive number, or 0 for the likeliest id."
        )
    if not (top_k is None or (isinstance(top_k, Integral) and int(top_k) >= 1)):
        raise ValueError(f"top_k is {top_k!r}. Give a positive whole number, or None for all ids.")


def checked_prompt(prompt: Any, vocab_size: int) -> Array:
    """Check the prompt, and return a new int64 array of shape (length,) or (batch, length)."""
    check_unmasked(prompt, "The prompt")
    try:
        ids = to_host(prompt.data if isinstance(prompt, Variable) else prompt)
    except ValueError:
        raise ValueError(
            "The prompts differ in length. Generate from each in a call of its own."
        ) from None
    if ids.size and ids.dtype.kind not in "iu":
        raise TypeError(
            f"The prompt is a {type(prompt).__name__} of {ids.dtype}, not of integer ids. "
            "Encode text first, with the model's data set or tokenizer."
        )
    if ids.ndim not in (1, 2) or ids.size == 0:
        raise ValueError(
            f"The prompt has shape {ids.shape}. Give at least one id to continue from, in shape "
            "(length,) or (batch, length)."
        )
    if (outside := ids[(ids < 0) | (ids >= vocab_size)]).size:
        raise ValueError(
            f"The prompt's id {outside[0]} is outside 0 to {vocab_size - 1}. "
            "Encode the text with the vocabulary that the model was trained on."
        )
    return ids.astype(np.int64)

"""How the values of a loss become one number."""

from typing import Any

from dezero import backend
from dezero.backend import Array
from dezero.backend.accumulation import in_float32
from dezero.core import Function, Variable
from dezero.core.ops import (
    broadcast_to,
)


def batch_size(x: Array | Variable) -> int:
    """The length of the first axis; a scalar is a batch of one."""
    return len(x) if x.ndim else 1


class BatchMean(Function, traceable=True, kind="linear"):
    """sum(x) / N. In float16, the sum and N could each overflow where their ratio does not."""

    def __init__(self, N: int) -> None:
        self.N = N

    @in_float32
    def forward(self, x: Array) -> Any:
        return backend.sum(x, None) / self.N

    def backward(self, gy: Variable) -> Variable:
        return broadcast_to(BatchMean(self.N)(gy), self.inputs[0].shape)


def check_reduction(operation: str, reduction: str) -> None:
    if reduction not in ("mean", "batchmean", "sum", "none"):
        raise ValueError(
            f"{operation}: reduction is {reduction!r}. Give 'mean' (over all the values), "
            "'batchmean' (their sum over the batch size), 'sum' or 'none'."
        )


def reduce(operation: str, values: Variable, reduction: str) -> Variable:
    """The values of a loss, after one of PyTorch's reductions."""
    check_reduction(operation, reduction)
    if reduction == "none":
        return values
    if reduction == "sum":
        return values.sum()
    if values.size == 0:
        raise ValueError(f"{operation}: shape {values.shape} is empty. Give at least one sample.")
    return BatchMean(values.size if reduction == "mean" else batch_size(values))(values)

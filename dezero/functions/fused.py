"""Fused operations, which have a fast first-order gradient and still have higher derivatives."""

from typing import Any

from dezero import pytree
from dezero.backend import Array
from dezero.core import Config, Function, Grads, Variable
from dezero.tracing.partials import aliased_inputs, vector_jacobian


class Fused(Function):
    """An operation with two implementations: its formula, and fast array code.

    - `plain` is the formula, written with Variables.
    - `forward` computes the same on arrays, and returns `_num_saved` intermediate results as well.
    - `gradients` takes arrays (the output gradients, the inputs, then the saved results) and a
      keyword `needs`. It returns the gradient of each input, or None where that is not needed.

    `gradients` treats the saved results as constants, so it is correct only at first order. With
    `create_graph=True`, `backward` differentiates `plain` instead.
    """

    def plain(self, *xs: Any, **_: Any) -> Any:
        """The formula, on Variables."""
        raise NotImplementedError

    def gradients(self, *arrays: Any, **_: Any) -> Any:
        """The first-order gradient of each input, on arrays."""
        raise NotImplementedError

    def backward(self, *gys: Variable) -> Grads:
        if Config.enable_backprop:
            xs, targets = aliased_inputs(self)
            grads = vector_jacobian(pytree.leaves(self.plain(*xs)), gys, targets)
            return tuple(grads.get(x) for x in xs)
        gxs = FusedBackward(self)(*gys, *self.inputs, *self._saved)
        remaining = iter(gxs if isinstance(gxs, list) else [gxs])
        return tuple([next(remaining) if needed else None for needed in self.needs])


class FusedBackward(Function, traceable=True):
    """Run a Fused operation's `gradients` as one call, and return the gradients that are needed."""

    def __init__(self, fused: Fused) -> None:
        self.gradients, self.needed_inputs = fused.gradients, tuple(fused.needs)
        self.formula, self.num_outputs = fused.plain, len(fused.outputs)

    def forward(self, *arrays: Array) -> list[Array]:
        gxs = self.gradients(*arrays, needs=self.needed_inputs)
        return [gx for gx, needed in zip(gxs, self.needed_inputs) if needed]

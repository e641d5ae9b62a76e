"""How a heavy operation gets a fast gradient without giving up its higher derivatives."""

from typing import Any

from dezero.backend import Array
from dezero.core import Config, Function, Grads, Variable, grad
from dezero.tracing.partials import aliased_inputs


class Fused(Function):
    """An operation given twice: by its formula, and by fast array code.

    - `plain` is the definition, written in Variables.
    - `forward` computes the same on arrays, and returns `_num_saved` intermediate results as well.
    - `gradients` takes arrays (the output gradients, the inputs, then what was saved) and a
      keyword `needs`. It returns the gradient of each input, or None where that is not needed.

    `gradients` treats what was saved as constant, so it is right at first order only. When a graph
    is being built, backward differentiates `plain` instead.
    """

    def plain(self, *xs: Any, **_: Any) -> Any:
        """The definition, in Variables."""
        raise NotImplementedError

    def gradients(self, *arrays: Any, **_: Any) -> Any:
        """The first-order gradient of each input, in arrays."""
        raise NotImplementedError

    def backward(self, *gys: Variable) -> Grads:
        if Config.enable_backprop:
            gxs = self._differentiate_plain(gys)
        else:
            gxs = FusedBackward(self)(*gys, *self.inputs, *self._saved)
        remaining = iter(gxs if isinstance(gxs, list) else [gxs])
        return tuple([next(remaining) if needed else None for needed in self.needs])

    def _differentiate_plain(self, gys: tuple[Variable, ...]) -> Any:
        xs, wanted = aliased_inputs(self)
        y = self.plain(*xs)
        if len(gys) == 1:
            return grad(y, wanted, gys[0], create_graph=True)
        terms = [(y * gy).sum() for y, gy in zip(y, gys)]
        return grad(sum(terms[1:], terms[0]), wanted, create_graph=True)


class FusedBackward(Function, traceable=True):
    """The needed first-order gradients of a Fused operation."""

    def __init__(self, fused: Fused) -> None:
        self.gradients, self.wanted = fused.gradients, tuple(fused.needs)

    def forward(self, *arrays: Array) -> list[Array]:
        gxs = self.gradients(*arrays, needs=self.wanted)
        return [gx for gx, needed in zip(gxs, self.wanted) if needed]

"""Operations that choose between values, element by element."""

from typing import Any

from dezero.backend import Array, gate, xp
from dezero.backend.hot_spots import hot_spot
from dezero.core import Broadcasting, Grads, Mask, Operand, Variable, extend, lift
from dezero.core.real_only import real_only


class Gate(Broadcasting, traceable=True, kind="elementwise linear"):
    """x where the mask is True, and 0 elsewhere, even where x is infinite. It is self-adjoint."""

    @hot_spot(passes=1)
    def forward(self, x: Array, mask: Array) -> Any:
        return gate(x, mask)

    def backward(self, gy: Variable) -> Grads:
        return Gate()(gy, self.inputs[1]), None


class Where(Broadcasting, traceable=True, kind="elementwise linear"):
    def forward(self, condition: Array, x0: Array, x1: Array) -> Array:
        return xp.where(condition, x0, x1)

    def backward(self, gy: Variable) -> Grads:
        condition = self.inputs[0]
        gx0 = Gate()(gy, condition) if self.needs[1] else None
        gx1 = Gate()(gy, Mask("logical_not")(condition)) if self.needs[2] else None
        return None, gx0, gx1


def where(condition: Operand, x0: Operand, x1: Operand) -> Variable:
    """x0 where the boolean `condition` is True, and x1 elsewhere.

    The branch that is not chosen gets a zero gradient, but its own backward can turn that into NaN.
    To avoid this, make the branch's input safe too: `where(x > 0, sqrt(where(x > 0, x, 1)), 0)`.
    """
    given: Any = xp.bool_(condition) if isinstance(condition, bool) else condition
    condition = lift(given, [x0, x1])
    if condition.dtype != bool:
        raise TypeError(
            f"where: the condition is {condition.dtype}, not boolean. Compare first, as in x > 0."
        )
    return Where()(condition, x0, x1)


def divide_no_nan(x: Variable, r: Variable) -> Variable:
    """x / r, and 0 where r is 0. There, its derivatives are 0 too."""
    nonzero = Mask("not_equal")(r, 0)
    return Gate()(x / where(nonzero, r, 1), nonzero)


class Maximum(Broadcasting, traceable=True, kind="elementwise"):
    @real_only
    def forward(self, x0: Array, x1: Array) -> Any:
        return xp.maximum(x0, x1)

    def backward(self, gy: Variable) -> Grads:
        (x0, x1), y = self.inputs, self.outputs[0]()
        gx = where(Mask("equal")(x0, x1), 0.5 * gy, gy)
        return tuple(
            Gate()(gx, Mask("equal")(x, y)) if needed else None
            for x, needed in zip(self.inputs, self.needs)
        )


def maximum(x0: Operand, x1: Operand) -> Variable:
    """The larger of x0 and x1. Where they tie, each gets half of the gradient."""
    return Maximum()(x0, x1)


class Minimum(Maximum, traceable=True, kind="elementwise"):
    @real_only
    def forward(self, x0: Array, x1: Array) -> Any:
        return xp.minimum(x0, x1)


def minimum(x0: Operand, x1: Operand) -> Variable:
    """The smaller of x0 and x1. Where they tie, each gets half of the gradient."""
    return Minimum()(x0, x1)


class Clip(Broadcasting, traceable=True, kind="elementwise"):
    """min(max(x, x_min), x_max)."""

    @real_only
    def forward(self, x: Array, x_min: Array | None, x_max: Array | None) -> Any:
        y = x if x_min is None else xp.maximum(x, x_min)
        return y if x_max is None else xp.minimum(y, x_max)

    def backward(self, gy: Variable) -> Grads:
        # Each element's gradient goes to the first input that the output equals.
        y, gxs = self.outputs[0](), []
        for i, x in enumerate(self.inputs):
            gx = None
            if extend.has_data(x) and any(self.needs[i:]):
                chosen = Mask("equal")(x, y)
                gx = Gate()(gy, chosen)
                if any(self.needs[i + 1 :]):
                    gy = Gate()(gy, Mask("logical_not")(chosen))
            gxs.append(gx)
        return tuple(gxs)


def clip(x: Operand, x_min: Operand | None, x_max: Operand | None) -> Variable:
    """Limit x to [x_min, x_max]. A bound may be None. Exactly on a bound, x gets the gradient."""
    return Clip()(x, x_min, x_max)

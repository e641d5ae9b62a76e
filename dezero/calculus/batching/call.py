"""What a batching rule gets, and the table of rules."""

from collections.abc import Callable
from typing import Any, NamedTuple

from dezero.core import Function, Variable, broadcast_to, extend


class Call(NamedTuple):
    """A call on one example, which is to be repeated on the batch. The batch axis is the first."""

    f: Any  # a new copy of the Function, which the rule may change and call
    xs: list[Variable]  # the inputs of the example
    batches: list[Any]  # for each input its batch, or None if all examples share it
    ys: list[Variable]  # the outputs of the example, for their shapes
    size: int

    def full(self, i: int) -> Variable:
        """Input i with a batch axis, even if it is shared."""
        x, batch = self.xs[i], self.batches[i]
        return broadcast_to(x, (self.size, *x.shape)) if batch is None else batch

    def aligned(self, i: int, ndim: int) -> Variable:
        """Input i, in a shape that broadcasts against a batch of examples with `ndim` axes."""
        x, batch = self.xs[i], self.batches[i]
        if batch is None or x.ndim >= ndim:
            return x if batch is None else batch
        return batch.reshape(self.size, *[1] * (ndim - x.ndim), *x.shape)  # type: ignore[no-any-return]

    def one(self, i: int) -> Variable:
        """Input i for a use that depends only on its shape."""
        return self.xs[i] if self.batches[i] is None else self.batches[i][0]

    def only_first(self) -> bool:
        """Whether all inputs but the first are shared."""
        return all(batch is None for batch in self.batches[1:])

    def shaped(self, y: Variable) -> Variable:
        """y in the shape of a batch of outputs."""
        shape = self.size, *self.ys[0].shape
        return y if y.shape == shape else y.reshape(shape)


# A rule returns the batches of the outputs, or None if it does not cover this call.
Rule = Callable[[Call], Any]
RULES: dict[type[Function] | str, Rule] = {}  # by class, or by kind


def batches(*keys: type[Function] | str) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(keys, rule))
        return rule

    return register


def rule_for(f: Function) -> Rule | None:
    """A subclass may compute anything, so it does not inherit a rule."""
    rule = RULES.get(type(f))
    for kind in () if rule else extend.kinds(f):
        rule = rule or RULES.get(kind)
    return rule

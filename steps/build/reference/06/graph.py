"""The order of the backward pass."""

from collections import Counter


def backward_order(y):
    """The Functions behind y. Each comes after all the Functions that use its outputs."""
    last = [] if y.creator is None else [y.creator]

    uses, pending = Counter(), list(last)
    while pending:
        for f in _creators_of_inputs(pending.pop()):
            uses[f] += 1
            if uses[f] == 1:
                pending.append(f)

    order, ready = [], list(last)
    while ready:
        order.append(ready.pop())
        for f in _creators_of_inputs(order[-1]):
            uses[f] -= 1
            if uses[f] == 0:
                ready.append(f)
    return order


def _creators_of_inputs(f):
    return [x.creator for x in f.inputs if x.creator is not None]

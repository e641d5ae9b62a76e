"""31a (implement): A loop with a branch, as a scan

The level is the carry, because the next step needs it. It is also the output, because we want all
its values. The rain differs for each step, so it is the xs of scan. The step reads keep and
capacity from the enclosing function, and scan adds up their gradients over all steps.

The step is recorded once and then repeated, so it cannot contain an `if` on a value. np.minimum
makes that choice an operation. In a step that overflows, the gradient goes to the capacity, and not
to the earlier steps.
"""

import numpy as np

import dezero


def tank(keep, capacity, rain):
    def step(level, amount):
        new = np.minimum(keep * level + amount, capacity)
        return new, new

    _, levels = dezero.scan(step, 0.0, rain)
    return levels

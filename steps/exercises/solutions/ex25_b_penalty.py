"""25b (repair): A penalty that depends on the batch

The gradient of a mean is each point's gradient divided by the number of points, so the penalty was
holding slope / 128 near 1. The sum leaves each point's own gradient in its row, because no score
depends on another point. For the same reason a critic must not use batch norm, which makes every
score depend on the whole batch.
"""

import dezero
import dezero.functions as F


def penalty(critic, points):
    x = dezero.Variable(points)  # (count, 2)
    (gx,) = dezero.grad(critic(x).sum(), [x], create_graph=True)
    return F.mean((F.norm(gx, axis=1) - 1) ** 2)

"""25b (repair): A penalty that depends on the batch size

The gradient of a mean is the gradient of each point divided by the number of points. So the penalty
kept norm / 128 near 1. With the sum, each row is the gradient of one point, because no score
depends on another point. For the same reason, a critic must not use batch normalization, which
makes every score depend on the whole batch.
"""

import dezero
import dezero.functions as F


def penalty(critic, points):
    x = dezero.Variable(points)  # (count, 2)
    (gx,) = dezero.grad(critic(x).sum(), [x], create_graph=True)
    return F.mean((F.norm(gx, axis=1) - 1) ** 2)

"""25b (repair): A penalty that depends on the batch size

`penalty` should be the mean of (norm of the critic's gradient - 1) squared, over the points x. It
is correct for a batch of one point. But a critic that is trained with batches of 128 points gets a
gradient norm of about 128, instead of 1. Find the one mistake.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero
import dezero.functions as F


def penalty(critic, points):
    x = dezero.Variable(points)  # (count, 2)
    (gx,) = dezero.grad(critic(x).mean(), [x], create_graph=True)
    return F.mean((F.norm(gx, axis=1) - 1) ** 2)

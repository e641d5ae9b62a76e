"""25b (repair): A penalty that depends on the batch

`penalty` should be the mean, over the points x, of (length of the critic's gradient - 1) squared.
It is right for a batch of one point. With 128 points, a critic that is trained with it grows about
128 times too steep. Find the one mistake.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero
import dezero.functions as F


def penalty(critic, points):
    x = dezero.Variable(points)  # (count, 2)
    (gx,) = dezero.grad(critic(x).mean(), [x], create_graph=True)
    return F.mean((F.norm(gx, axis=1) - 1) ** 2)

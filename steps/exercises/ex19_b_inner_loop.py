"""19b (repair): An inner loop with a wrong meta-gradient

`adapt` takes steps of gradient descent on `loss(w)`, starting from the Variable w. The weights that
it returns are correct, and meta-learning with it even works to some degree. But the meta-gradient
does not agree with finite differences. Fix it.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

from dezero import grad


def adapt(loss, w, rate, steps):
    for _ in range(steps):
        (g,) = grad(loss(w), w)
        w = w - rate * g.data
    return w

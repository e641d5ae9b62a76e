"""19b (repair): The right weights, and the wrong gradient

`adapt` takes steps of descent on `loss(w)` from the Variable w. The weights that it returns are
exactly right, and meta-learning with it even works, after a fashion. But the meta-gradient does not
agree with finite differences. Mend it.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

from dezero import grad


def adapt(loss, w, rate, steps):
    for _ in range(steps):
        (g,) = grad(loss(w), w)
        w = w - rate * g.data
    return w

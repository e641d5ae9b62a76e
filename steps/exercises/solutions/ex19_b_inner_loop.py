"""19b (repair): The right weights, and the wrong gradient

With `g.data`, a step is a constant, so the graph says that moving the start moves the end by just
as much. That leaves out the factor I - rate * H for each step. The gradient must be taken with
`create_graph=True`, and used as a Variable. The shortcut has a name, first-order MAML, and is
sometimes chosen because it is cheaper. It should be a choice, and not an accident.
"""

from dezero import grad


def adapt(loss, w, rate, steps):
    for _ in range(steps):
        (g,) = grad(loss(w), w, create_graph=True)
        w = w - rate * g
    return w

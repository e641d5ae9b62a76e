"""19b (repair): An inner loop with a wrong meta-gradient

With `g.data`, each step is a constant in the graph. The derivative of the adapted w with respect to
the initial w is then the identity, and the factor I - rate * H of each step is missing. Compute the
gradient with `create_graph=True`, and use it as a Variable.

The version without the Hessian term is called first-order MAML. People sometimes choose it on
purpose, because it is cheaper.
"""

from dezero import grad


def adapt(loss, w, rate, steps):
    for _ in range(steps):
        (g,) = grad(loss(w), w, create_graph=True)
        w = w - rate * g
    return w

"""19a (predict): MAML with one weight

Each step multiplies w - a by 1 - rate * c, as in chapter 12. This factor is the chapter's
I - rate * H. Its power (1 - rate * c)**steps is the derivative of the adapted weight with respect
to the initial weight. With many steps, that power approaches zero. If the inner loop converges, its
result does not depend on where it started. The meta-gradient then vanishes, like the gradients in
chapter 14.
"""


def adapted(w, a, c, rate, steps):
    return a + (w - a) * (1 - rate * c) ** steps


def meta_gradient(w, a, b, c, rate, steps):
    return (adapted(w, a, c, rate, steps) - b) * (1 - rate * c) ** steps

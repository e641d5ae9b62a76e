"""19a (predict): MAML with one weight

Each step multiplies the distance from a by 1 - rate * c, as in chapter 12. So that factor, once for
each step, is also the slope of the adapted weight by the first one: it is the chapter's I - rate *
H. With many steps it goes to zero. A learner that converges forgets where it began, and the
meta-gradient vanishes, as gradients did in chapter 14.
"""


def adapted(w, a, c, rate, steps):
    return a + (w - a) * (1 - rate * c) ** steps


def meta_gradient(w, a, b, c, rate, steps):
    return (adapted(w, a, c, rate, steps) - b) * (1 - rate * c) ** steps

import numpy as np

from dezero import gradient, vmap

HINTS = [
    "What is the shape of each result for one sample and one matrix?",
    "A gradient has the shape of the first argument. vmap puts one new axis in front of a shape.",
    "In all_pairs, the outer vmap goes over xs. For one x, the inner one returns `ensemble`.",
]


def layer(W, x):
    return np.tanh(x @ W)


def loss(W, x):
    return np.sum(layer(W, x) ** 2)


def per_sample(n, d, h):
    return vmap(gradient(loss), in_axes=(None, 0))(np.ones((d, h)), np.ones((n, d))).shape


def ensemble(m, d, h):
    return vmap(layer, in_axes=(0, None))(np.ones((m, d, h)), np.ones(d)).shape


def all_pairs(n, m, d, h):
    inner = vmap(layer, in_axes=(0, None))
    return vmap(inner, in_axes=(None, 0))(np.ones((m, d, h)), np.ones((n, d))).shape


def check(exam):
    def sizes(count):
        return lambda: tuple(exam.rng.choice(range(2, 12), count, replace=False).tolist())

    mistakes = {
        "That is one gradient. Each sample has its own, even if W is shared.": lambda n, d, h: (
            d,
            h,
        ),
        "That is one loss for each sample. A gradient has the shape of W.": lambda n, d, h: (n,),
        "That is the gradient with respect to x. The first argument is W.": lambda n, d, h: (n, d),
    }
    exam.predict("per_sample", per_sample, sizes(3), mistakes)
    mistakes = {
        "That is the shape of Ws. The product x @ W sums over d.": lambda m, d, h: (m, d, h)
    }
    exam.predict("ensemble", ensemble, sizes(3), mistakes)
    mistakes = {
        "The axis of the outer vmap comes first, and it goes over xs.": lambda n, m, d, h: (
            m,
            n,
            h,
        ),
        "Each of the two vmaps adds an axis.": lambda n, m, d, h: (n, h),
    }
    exam.predict("all_pairs", all_pairs, sizes(4), mistakes)


UNTOUCHED = "f035eb343de4"

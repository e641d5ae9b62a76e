"""29a (predict): The shapes that vmap returns

These two functions are written for one sample. W has shape (d, h), and x has shape (d,).

    def layer(W, x):
        return np.tanh(x @ W)

    def loss(W, x):
        return np.sum(layer(W, x) ** 2)

xs holds n samples, and has shape (n, d). Ws holds m weight matrices, and has shape (m, d, h).
Without running anything, write the shape of each result as a tuple:

    per_sample    vmap(gradient(loss), in_axes=(None, 0))(W, xs)
    ensemble      vmap(layer, in_axes=(0, None))(Ws, xs[0])
    all_pairs     vmap(vmap(layer, in_axes=(0, None)), in_axes=(None, 0))(Ws, xs)
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def per_sample(n, d, h):
    return ...


def ensemble(m, d, h):
    return ...


def all_pairs(n, m, d, h):
    return ...

"""8b (repair): A regression that learns only the mean

The predictions are a column, (N, 1), and the targets a vector, (N,). Their difference broadcasts to
(N, N): every prediction minus every target. The best answer to that question is the mean of the
targets, and gradient descent duly found it.

No check of gradients can catch this, because they are the right gradients of the wrong loss. Make
the shapes equal. `F.mean_squared_error` warns of this very case.
"""


def loss_of(X, W, b, t):
    """W and b are dezero Variables, and X and t are arrays."""
    miss = X @ W + b - t.reshape(-1, 1)
    return (miss * miss).mean()

"""8b (repair): A regression that learns only the mean

X has the shape (N, D), W has the shape (D, 1), and the targets t have the shape (N,). `loss_of`
should return the mean squared error of the predictions X @ W + b. It runs, its gradients agree with
finite differences, and its loss decreases. But the trained model predicts the same number for every
example. Find the cause, and fix it.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def loss_of(X, W, b, t):
    """W and b are dezero Variables, and X and t are arrays."""
    miss = X @ W + b - t
    return (miss * miss).mean()

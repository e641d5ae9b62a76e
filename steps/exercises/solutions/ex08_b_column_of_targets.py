"""8b (repair): A regression that learns only the mean

The predictions have the shape (N, 1), and the targets have the shape (N,). Their difference is
broadcast to (N, N): every prediction minus every target. This loss is smallest when every
prediction is the mean of the targets, and gradient descent found that solution.

Gradient checking cannot detect this mistake, because these are the correct gradients of the wrong
loss. The fix is to make the shapes equal. `F.mean_squared_error` gives a warning in this case.
"""


def loss_of(X, W, b, t):
    """W and b are dezero Variables, and X and t are arrays."""
    miss = X @ W + b - t.reshape(-1, 1)
    return (miss * miss).mean()

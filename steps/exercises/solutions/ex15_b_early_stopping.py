"""15b (repair): The best weights, which are always the last

An optimizer changes `param.data` in place. A list of those arrays is therefore no snapshot: it
holds the live weights, and moves on with them. `.copy()` makes one, and so does saving to a file.
"""


def train_with_early_stopping(params, train_epoch, validation_loss, epochs):
    lowest, best = float("inf"), None
    for _ in range(epochs):
        train_epoch()
        loss = validation_loss()
        if loss < lowest:
            lowest = loss
            best = [param.data.copy() for param in params]
    for param, values in zip(params, best):
        param.data = values

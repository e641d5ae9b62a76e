"""15b (repair): Early stopping that loses the best weights

An optimizer changes `param.data` in place. A list of those arrays refers to the current weights, so
its contents change with every update. To keep the old values, copy each array with `.copy()`, or
save the weights to a file.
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

"""15b (repair): Early stopping that loses the best weights

`train_with_early_stopping` calls `train_epoch()` several times. At the end, it should restore the
Parameters from the epoch with the lowest `validation_loss()`. It finds the right epoch, but the
model always ends with the weights of the last epoch. Find the mistake, and fix it.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def train_with_early_stopping(params, train_epoch, validation_loss, epochs):
    lowest, best = float("inf"), None
    for _ in range(epochs):
        train_epoch()
        loss = validation_loss()
        if loss < lowest:
            lowest = loss
            best = [param.data for param in params]
    for param, values in zip(params, best):
        param.data = values

"""15b (repair): The best weights, which are always the last

`train_with_early_stopping` calls `train_epoch()` a number of times, and should leave the Parameters
as they were after the epoch with the lowest `validation_loss()`. It picks the right epoch, and yet
the model always ends up as overfitted as if nothing had been restored.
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

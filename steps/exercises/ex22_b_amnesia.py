"""22b (repair): A network that loses its state

`learn` trains a recurrent model on one long signal. It updates the weights after every `window`
steps, and returns the loss of each window. Its graph stays small, which is correct. But the
predictions at the start of every window are bad, even after long training. Find the one mistake.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero.functions as F


def learn(model, trainer, signal, window):
    model.reset_state()
    losses = []
    for start in range(0, len(signal) - window, window):
        loss = 0
        for now in range(start, start + window):
            loss += F.mean_squared_error(model(signal[now]), signal[now + 1])
        losses.append(trainer.step(loss))
        model.reset_state()
    return losses

"""22b (repair): A network that loses its state

reset_state discards the values of the state together with their history. So each window started as
if it were the start of the signal. unchain_backward discards only the history. It must come after
the update, which needs the graph. A reset is correct where a new signal starts, so the first one
stays.
"""

import dezero.functions as F


def learn(model, trainer, signal, window):
    model.reset_state()
    losses = []
    for start in range(0, len(signal) - window, window):
        loss = 0
        for now in range(start, start + window):
            loss += F.mean_squared_error(model(signal[now]), signal[now + 1])
        losses.append(trainer.step(loss))
        loss.unchain_backward()
    return losses

"""22b (repair): A network with amnesia

reset_state throws away the values of the state along with their history, so each window began as if
the signal had just been switched on. unchain_backward drops only the history. It comes after the
update, which needs the graph. A reset belongs where a new signal starts, and there it stays.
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

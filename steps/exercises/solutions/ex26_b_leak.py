"""26b (repair): An epoch that fills the memory

The total was a Variable. Its graph kept every loss that had been added to it, and each loss kept
all the activations of its batch. A plain number has no graph. With float(loss), each graph is freed
when the name `loss` gets its next value. A list of losses for a plot leaks memory in the same way.
This is why Trainer.step returns a float.
"""

import dezero.functions as F


def epoch(model, optimizer, batches):
    total = 0.0
    for x, t in batches:
        loss = F.mean_squared_error(model(x), t)
        model.cleargrads()
        loss.backward()
        optimizer.update()
        total += float(loss)
    return float(total) / len(batches)

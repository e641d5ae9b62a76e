"""26b (repair): An epoch that fills the memory

`epoch` trains on some batches of equal size, and returns their mean loss. The result is correct,
and the model learns. But the memory in use grows with every batch. On a large dataset, the program
runs out of memory before the epoch ends. Find the one mistake.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero.functions as F


def epoch(model, optimizer, batches):
    total = 0.0
    for x, t in batches:
        loss = F.mean_squared_error(model(x), t)
        model.cleargrads()
        loss.backward()
        optimizer.update()
        total += loss
    return float(total) / len(batches)

"""28b (implement): Wait only once

`batches` is a list of pairs (logits, t), which are arrays of shapes (n, classes) and (n,) on a GPU.
n varies. Return the share of all samples whose largest logit is at their label, as a Python float.

Each time that Python needs a value from the device, through float, int, .item() or an `if`, it
waits for the queue to empty. Do that only once. Shapes and len are free.

You need no GPU: the check uses stand-ins that count the waits. They have argmax, sum, mean, == and
arithmetic.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def accuracy(batches):
    raise NotImplementedError

"""28b (implement): Synchronize only once

`batches` is a list of pairs (logits, t). They are arrays on a GPU, of shapes (n, classes) and (n,),
where n may differ between batches. Return the accuracy as a Python float. It is the fraction of all
samples whose largest logit is at their label.

Python waits for the GPU each time that it reads a value with float, int, .item() or an `if`. Do
that only once. Reading a shape or a len does not wait.

You do not need a GPU. The check uses mock arrays that count the waits. They support argmax, sum,
mean, ==, !=, +, -, * and /.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def accuracy(batches):
    raise NotImplementedError

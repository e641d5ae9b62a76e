"""22a (predict): The gradient after truncation

The smallest recurrent network has one weight, and no input:

    w, h = Variable(w), 1.0
    for _ in range(before):
        h = w * h
    h.unchain()  # h keeps its value, and becomes a leaf
    for _ in range(after):
        h = w * h
    h.backward()

Without running it, write w.grad as a formula in the numbers w, before and after. Then say whether
that is the true derivative of the final h with respect to w.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def gradient(w, before, after):
    return ...


IS_THE_TRUE_DERIVATIVE = ...  # True or False

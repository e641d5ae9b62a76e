"""14b (implement): Layer normalization

`keepdims=True` leaves each row's figure in a column, which broadcasts along that row. The mean and
the variance depend on x, so they must stay in the graph. Taken from `.data` they give the same
values, but a gradient which claims that raising a whole row would change the result. The 1e-5 is
for a row of equal numbers, whose variance is zero.
"""

import dezero.functions as F


def layer_norm(x, gain, bias):
    centred = x - x.mean(axis=1, keepdims=True)
    variance = (centred**2).mean(axis=1, keepdims=True)
    return centred / F.sqrt(variance + 1e-5) * gain + bias

"""14b (implement): Layer normalization

With `keepdims=True`, the means of the rows form a column, which broadcasts along the rows. The mean
and the variance depend on x, so they must stay in the graph. Computing them from `.data` gives the
same values, but a wrong gradient: it says that adding a constant to a row changes the result. The
1e-5 avoids 0 / 0 for a row of equal numbers, whose variance is zero.
"""

import dezero.functions as F


def layer_norm(x, gain, bias):
    centered = x - x.mean(axis=1, keepdims=True)
    variance = (centered**2).mean(axis=1, keepdims=True)
    return centered / F.sqrt(variance + 1e-5) * gain + bias

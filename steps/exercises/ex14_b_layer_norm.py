"""14b (implement): Layer normalization

x is a Variable of shape (batch, n), and gain and bias are Variables of shape (n,). From each row of
x subtract the row's mean, and divide by sqrt(variance + 1e-5), where the variance is the mean
square of the centred row. Then multiply by gain, and add bias.

Build it from `mean`, `F.sqrt` and arithmetic, without `F.layer_norm`. You need write no backward.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero.functions as F


def layer_norm(x, gain, bias):
    raise NotImplementedError

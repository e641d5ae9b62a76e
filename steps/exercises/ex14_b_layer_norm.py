"""14b (implement): Layer normalization

x is a Variable of shape (batch, n). gain and bias are Variables of shape (n,). Center each row of x
by subtracting its mean. Divide it by sqrt(variance + 1e-5), where the variance is the mean square
of the centered row. Then multiply by gain, and add bias.

Use `mean`, `F.sqrt` and arithmetic, but not `F.layer_norm`. You do not need to write a backward.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero.functions as F


def layer_norm(x, gain, bias):
    raise NotImplementedError

"""10b (repair): Log-softmax for rows with very different scores

`log_probabilities` computes the logarithm of the softmax of each row of scores. It passes
gradcheck, and it is correct for [[1000, 999]] and for [[0, 1]]. But if it gets both rows together,
one row of the result is infinite. Use `dezero.detect_anomaly` to find the operation that fails.
Then fix the function.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero
import dezero.functions as F


def log_probabilities(z):
    """z is a Variable with a row of scores for each example."""
    z = z - z.max()
    return z - F.log(F.exp(z).sum(axis=1, keepdims=True))

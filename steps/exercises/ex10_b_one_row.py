"""10b (repair): An example spoiled by its neighbour

`log_probabilities` gives the logarithm of the softmax of each row of scores. It passes gradcheck,
and it is right for [[1000, 999]] and for [[0, 1]]. But give it both rows at once, and one of them
comes out infinite. Let `dezero.detect_anomaly` show you where, and then mend it.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero
import dezero.functions as F


def log_probabilities(z):
    """z is a Variable with a row of scores for each example."""
    z = z - z.max()
    return z - F.log(F.exp(z).sum(axis=1, keepdims=True))

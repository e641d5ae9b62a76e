"""27b (repair): A loss that cannot be replayed

The Huber loss of an error e is e ** 2 / 2 where abs(e) < 1, and abs(e) - 1 / 2 elsewhere. So large
errors have less effect than in a squared loss. `huber` gives the correct mean and the correct
gradient, but a Tape refuses any step that uses it. Fix it, so that it can be replayed on new data.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import dezero.functions as F


def huber(y, t):
    error = y - t
    small = abs(error.data) < 1
    return F.mean(F.where(small, error**2 / 2, abs(error) - 0.5))

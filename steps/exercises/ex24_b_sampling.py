"""24b (implement): Choosing the next character

Always taking the likeliest character is good for reciting, and dull for writing. A GPT usually
draws at random, with two controls. It divides the logits by a `temperature` before the softmax, and
it gives no chance at all to any but the `top_k` largest.

Return the probabilities to draw from, for a vector of distinct logits, in NumPy. They must add up
to 1. The temperature may be as low as 0.001, and top_k may exceed the number of logits.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np


def probabilities(logits, temperature, top_k):
    raise NotImplementedError

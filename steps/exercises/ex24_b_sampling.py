"""24b (implement): Sampling the next character

Greedy decoding always takes the most likely character, so it always generates the same text. A GPT
usually samples at random instead, with two settings. It divides the logits by a `temperature`
before the softmax. It also gives probability 0 to all but the `top_k` largest logits.

Return the probabilities, using NumPy. `logits` is a vector of different numbers. The sum of the
probabilities must be 1. The temperature may be as low as 0.001, and top_k may be larger than the
number of logits.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np


def probabilities(logits, temperature, top_k):
    raise NotImplementedError

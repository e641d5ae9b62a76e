"""23b (predict): One key with a high score

Position i sees the keys 0 to i. In the sum of the softmax, key 0 contributes exp(s), and each of
the i others contributes exp(0) = 1. Masked keys contribute nothing, so the length has no effect.
The derivative p * (1 - p) is very small when p is near 0 or 1. Attention that starts with such
weights learns very slowly. This is why the scores are divided by the square root of d.
"""

import math


def weight(s, i, length):
    return math.exp(s) / (math.exp(s) + i)


def slope(p):
    return p * (1 - p)

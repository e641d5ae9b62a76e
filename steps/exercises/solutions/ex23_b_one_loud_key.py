"""23b (predict): One loud key

Position i sees the keys 0 to i: the loud one, which counts exp(s), and i others, which count exp(0)
= 1 each. Masked keys count nothing, so the length does not matter. The slope p * (1 - p) is tiny
when p is near 0 or 1. Attention that starts out certain can hardly learn, which is why the scores
are scaled down.
"""

import math


def weight(s, i, length):
    return math.exp(s) / (math.exp(s) + i)


def slope(p):
    return p * (1 - p)

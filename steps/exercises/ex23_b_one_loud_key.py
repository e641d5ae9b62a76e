"""23b (predict): One key with a high score

A string has `length` positions, counted from 0, and attention has a causal mask. For the query at
position i, key 0 has the score s, already divided by the square root of d. Every other key has the
score 0.

Without running anything, write the weight p that position i gives to key 0. Then, in `slope`, write
the derivative of that weight with respect to s, as a formula in p only.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import math


def weight(s, i, length):
    return ...


def slope(p):
    return ...

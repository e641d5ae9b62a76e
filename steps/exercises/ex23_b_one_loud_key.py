"""23b (predict): One loud key

A string has `length` positions, counted from 0, and attention has a causal mask. For the query at
position i, key 0 has the score s, already divided by the square root of d. Every other key has the
score 0.

Without running anything, write the weight that position i gives to key 0. Then write the slope of
that weight by s, in terms of the weight p alone.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import math


def weight(s, i, length):
    return ...


def slope(p):
    return ...

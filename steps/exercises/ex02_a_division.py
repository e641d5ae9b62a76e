"""2a (implement): Two more rows for the table

Teach dual numbers to divide and to take square roots. Both functions take Duals and return a new
Dual. Work out each slope on paper first, and remember that an argument's slope need not be 1.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import math


class Dual:
    def __init__(self, value, slope):
        self.value, self.slope = value, slope


def divide(a, b):
    raise NotImplementedError


def sqrt(a):
    raise NotImplementedError

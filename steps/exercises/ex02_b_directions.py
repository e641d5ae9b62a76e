"""2b (predict): What one pass tells you

Let f(a, b) = a * a * b. We run it on Dual(a, da) and Dual(b, db). Write the slope that comes out,
as plain arithmetic on those four numbers.

Another program takes n_inputs numbers and returns n_outputs numbers. How many passes with dual
numbers give the slope of every output with respect to every input?
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def slope_out(a, da, b, db):
    return ...


def passes(n_inputs, n_outputs):
    return ...

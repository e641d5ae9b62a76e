"""2b (predict): The result of one pass in forward mode

Let f(a, b) = a * a * b. We run it on Dual(a, da) and Dual(b, db). In `slope_out`, write the tangent
of the result, as an expression in these four numbers.

Another program has n_inputs inputs and n_outputs outputs. How many passes with dual numbers give
the derivative of every output with respect to every input?
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.


def slope_out(a, da, b, db):
    return ...


def passes(n_inputs, n_outputs):
    return ...

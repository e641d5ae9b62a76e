"""2b (predict): What one pass tells you

The partial derivatives are 2 a b and a**2. One pass returns each of them times its input's slope,
added up: the rate at which f changes when the inputs move together at the rates da and db.

Every result of a pass carries its own slope, so further outputs are free. Only the inputs cost
passes. Forward mode is the right tool when there are few inputs and many outputs.
"""


def slope_out(a, da, b, db):
    return 2 * a * b * da + a * a * db


def passes(n_inputs, n_outputs):
    return n_inputs

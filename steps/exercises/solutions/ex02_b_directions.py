"""2b (predict): The result of one pass in forward mode

The partial derivatives are 2 a b and a**2. One pass multiplies each by the tangent of its input,
and adds the products. This is a Jacobian-vector product: the rate at which f changes when the
inputs change at the rates da and db.

Every result has its own tangent, so more outputs need no more passes. Each input needs one pass.
Forward mode is efficient when there are few inputs and many outputs.
"""


def slope_out(a, da, b, db):
    return 2 * a * b * da + a * a * db


def passes(n_inputs, n_outputs):
    return n_inputs

"""Variable: an array that knows where it came from."""

import numpy as np


class Variable:
    def __init__(self, data):
        self.data = np.asarray(data)  # NumPy turns a 0-dimensional result into a scalar

    def __repr__(self):
        return f"Variable({self.data})"

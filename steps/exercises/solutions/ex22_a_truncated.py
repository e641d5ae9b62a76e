"""22a (predict): The gradient after truncation

At the call of unchain, h is the number w ** before, and the graph treats it as a constant. The
final h is that number times w ** after. Its derivative is that number times after * w ** (after -
1).

The true derivative has the factor before + after instead of after. Each step contributes the same
amount, and truncation omits the early steps. Notice also the power of w. It vanishes or explodes
unless the absolute value of w is near 1.
"""


def gradient(w, before, after):
    return after * w ** (before + after - 1)


IS_THE_TRUE_DERIVATIVE = False  # True or False

"""22a (predict): What truncation leaves out

At the cut, h is the number w ** before, and the graph treats it as given. The final h is that
number times w ** after, whose slope is after * w ** (after - 1) times the number. The true
derivative has before + after in front: each step contributes equally, and truncation drops the
early ones. Notice also the power, which vanishes or explodes unless w is near 1 in size.
"""


def gradient(w, before, after):
    return after * w ** (before + after - 1)


IS_THE_TRUE_DERIVATIVE = False  # True or False

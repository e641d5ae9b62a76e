"""20b (repair): A solver with a wrong gradient

np.sin(angle.data) has the right value, but no graph. So the gradient included only the direct
effect of the length, through 9.81 / length in each step. It missed the effect through the angles of
the earlier steps. An incomplete gradient is harder to notice than a missing one, so always compare
a new simulator with finite differences.
"""

import numpy as np

import dezero.functions as F
from dezero import Variable


def final_angle(length, steps, h=0.05):
    angle, speed = Variable(np.array(1.2)), 0.0
    for _ in range(steps):
        speed = speed - h * 9.81 / length * F.sin(angle)
        angle = angle + h * speed
    return angle

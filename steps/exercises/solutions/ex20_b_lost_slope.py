"""20b (repair): The right swing with the wrong slope

np.sin(angle.data) has the right value, and no history. The length then seemed to act only through
the factor 9.81 / length of each step, and not through the angles that it had changed in earlier
steps. A gradient that is partly there is harder to notice than one that is missing, so compare a
new simulator with nudging once.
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

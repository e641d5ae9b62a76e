"""20b (repair): A solver with a wrong gradient

`final_angle` simulates a pendulum, and its angles are correct. It also has a gradient with respect
to the length. But that gradient does not agree with finite differences, and the error grows with
the number of steps. A fit that uses it can fail. Find the one mistake, and fix it.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np

import dezero.functions as F
from dezero import Variable


def final_angle(length, steps, h=0.05):
    angle, speed = Variable(np.array(1.2)), 0.0
    for _ in range(steps):
        speed = speed - h * 9.81 / length * np.sin(angle.data)
        angle = angle + h * speed
    return angle

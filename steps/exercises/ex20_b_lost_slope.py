"""20b (repair): The right swing with the wrong slope

`final_angle` simulates a pendulum, and its angles are right. It even has a gradient by the length.
But that gradient disagrees with nudging, more so the longer the simulation, and a fit that follows
it goes astray. Find the one mistake.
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

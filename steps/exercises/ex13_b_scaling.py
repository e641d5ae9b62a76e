"""13b (repair): Standardizing new samples

`prepare` standardizes the training rows and some new rows. With it, a network is accurate on a
large test set. But for a group of penguins that are all of one species, the network predicts all
three species. For a single penguin, it returns NaN. Find the mistake, and fix it.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np


def standardize(x):
    return (x - np.mean(x, axis=0)) / np.std(x, axis=0)


def prepare(x_train, x_new):
    return standardize(x_train), standardize(x_new)

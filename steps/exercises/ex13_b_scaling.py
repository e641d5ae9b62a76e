"""13b (repair): A seed whose variety depends on its company

`prepare` standardizes the training rows and some new rows. With it, a network scores well on a
large held-out set. But given a bag of seeds that are all of one variety, it names all three
varieties, and given a single seed it returns NaN. Find the mistake.
"""

from checker import check_when_run

check_when_run(__name__)  # Your code goes below this line.

import numpy as np


def standardize(x):
    return (x - np.mean(x, axis=0)) / np.std(x, axis=0)


def prepare(x_train, x_new):
    return standardize(x_train), standardize(x_new)

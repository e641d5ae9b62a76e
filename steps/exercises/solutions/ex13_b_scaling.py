"""13b (repair): Standardizing new samples

The network learned on the scale of the training set, so new rows must use that same scale. With
their own mean and standard deviation, a group of large penguins looks average, and a single penguin
gives 0 / 0. A large random test set hides the mistake, because its statistics are close to those of
the training set. Using the statistics of both sets together is also wrong. That is data leakage:
the test data influences the model.
"""

import numpy as np


def prepare(x_train, x_new):
    mean, deviation = np.mean(x_train, axis=0), np.std(x_train, axis=0)
    return (x_train - mean) / deviation, (x_new - mean) / deviation

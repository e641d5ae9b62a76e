"""13b (repair): A seed whose variety depends on its company

The network learned what the numbers mean on the training set's scale, so new rows must be put on
that same scale. By their own mean and deviation, a bag of long seeds is made to look average, and a
single seed is 0 / 0. A large fair sample hides the fault, since its figures are close to the
training set's. Pooling both sets is wrong too: it lets held-out data shape the model.
"""

import numpy as np


def prepare(x_train, x_new):
    mean, deviation = np.mean(x_train, axis=0), np.std(x_train, axis=0)
    return (x_train - mean) / deviation, (x_new - mean) / deviation

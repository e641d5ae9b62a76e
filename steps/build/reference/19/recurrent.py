"""Layers that keep a state from one time step to the next."""

import numpy as np

from .elementary import tanh
from .layers import Layer, Parameter, random_weights
from .matrices import matmul


class RNN(Layer):
    def __init__(self, in_size, hidden_size):
        self.Wx = random_weights(in_size, hidden_size)
        self.Wh = random_weights(hidden_size, hidden_size)
        self.b = Parameter(np.zeros(hidden_size))
        self.reset_state()

    def reset_state(self):
        self.h = None  # stands for zeros, whose shape depends on the next batch

    def detach_state(self):
        if self.h is not None:
            self.h = self.h.detach()

    def weighted_sum(self, x):
        a = matmul(x, self.Wx) + self.b
        return a if self.h is None else a + matmul(self.h, self.Wh)

    def forward(self, x):
        self.h = tanh(self.weighted_sum(x))
        return self.h

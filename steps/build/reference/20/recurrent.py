"""Layers that keep a state from one time step to the next."""

import numpy as np

from .elementary import tanh
from .layers import Layer, Parameter, random_weights
from .matrices import matmul


class RNN(Layer):
    blocks = 1  # how many sets of weights stand side by side

    def __init__(self, in_size, hidden_size):
        self.Wx = random_weights(in_size, self.blocks * hidden_size)
        self.Wh = random_weights(hidden_size, self.blocks * hidden_size)
        self.b = Parameter(np.zeros(self.blocks * hidden_size))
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


class LSTM(RNN):
    blocks = 4

    def reset_state(self):
        self.h = self.c = None

    def detach_state(self):
        if self.h is not None:
            self.h, self.c = self.h.detach(), self.c.detach()

    def forward(self, x):
        a, n = self.weighted_sum(x), self.Wh.shape[0]
        i, f, g, o = (a[:, k * n : (k + 1) * n] for k in range(4))
        c = sigmoid(i) * tanh(g)
        if self.c is not None:
            c = c + sigmoid(f) * self.c
        self.h, self.c = sigmoid(o) * tanh(c), c
        return self.h


def sigmoid(x):
    return 0.5 * tanh(0.5 * x) + 0.5  # equal to 1 / (1 + exp(-x)), but it cannot overflow

"""A user's subclass may have attributes with the names of newer arguments."""

import numpy as np

import dezero.layers as L
from dezero import optimizers


def test_a_convolution_ignores_its_subclasss_dilation_and_groups():
    class Own(L.Conv2d):
        def __init__(self):
            self.groups = 2
            super().__init__(4, 3)
            self.dilation = 2

    layer = Own()
    assert layer(np.ones((1, 4, 6, 6))).shape == (1, 4, 4, 4)
    assert (layer.W.shape, layer.groups) == ((4, 4, 3, 3), 2)


def test_momentum_leaves_its_subclasss_nesterov_alone():
    class Own(optimizers.MomentumSGD):
        def __init__(self):
            self.nesterov = True
            super().__init__()

    assert Own().nesterov

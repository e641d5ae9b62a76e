import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dezero.layers as L
from dezero import Layer, Parameter, Variable


class Pair(Layer):
    def __init__(self):
        super().__init__()
        self.w = Parameter(2.0)

    def forward(self, x, shift=0):
        self.seen = x
        return self.w * x, self.w + shift


def test_parameters_are_found_at_any_depth_in_the_order_of_assignment():
    p = [Parameter(None) for _ in range(6)]
    layer, inner = Layer(), Layer()
    layer.z = p[0]
    layer.inner = inner
    layer.items = [p[2], ({"key": p[3]}, "text", np.ones(2))]
    layer.not_a_parameter = Variable(1.0)
    layer.a = p[5]
    inner.late = p[1]
    layer.items.append(p[4])
    assert list(layer.params()) == p


def test_what_is_shared_or_circular_is_found_once():
    layer, inner = Layer(), Pair()
    layer.a, layer.b, layer.w, inner.parent = inner, [inner], inner.w, layer
    assert list(layer.params()) == [inner.w]


def test_what_is_replaced_or_deleted_is_forgotten():
    layer = Pair()
    layer.w = new = Parameter(3.0)
    assert list(layer.params()) == [new]
    del layer.w
    assert list(layer.params()) == []


def test_arguments_pass_unconverted_and_a_tuple_comes_back_as_one():
    layer, x = Pair(), np.ones(2)
    outputs = layer(x, shift=5)
    assert layer.seen is x
    assert type(outputs) is tuple
    assert float(outputs[1]) == 7
    assert float(layer(4)[0]) == 8  # a number cannot be weakly referenced


def test_inputs_and_outputs_are_weak_references():
    layer, x = L.Linear(2), Variable(np.ones((1, 3)))
    y = layer(x)
    assert (layer.inputs[0](), layer.outputs[0]()) == (x, y)
    del x, y
    assert (layer.inputs[0](), layer.outputs[0]()) == (None, None)


def test_a_layer_may_define_call_instead_of_forward():
    class Net(Layer):
        def __init__(self):
            self.pair = Pair()

        def __call__(self, x):
            return self.pair(x)[0]

    net = Net()
    net(3.0).backward()
    assert [float(p.grad) for p in net.params()] == [3]
    net.cleargrads()
    assert net.pair.w.grad is None


def test_a_missing_forward_is_named():
    with pytest.raises(NotImplementedError, match="Layer needs a forward"):
        Layer()(1.0)


def test_reset_state_reaches_every_recurrent_layer():
    outer = Layer()
    outer.inner = Layer()
    outer.inner.cells = cells = [L.RNN(2), L.LSTM(2)]
    for cell in cells:
        assert cell(np.ones((1, 1))) is cell.h
    outer.reset_state()
    assert (cells[0].h, cells[1].h, cells[1].c) == (None, None, None)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
@pytest.mark.parametrize("kind", [L.Linear, L.RNN, L.LSTM])
def test_a_layer_that_has_been_used_copies_with_weights_and_state_of_its_own(kind, duplicate):
    layer, x = kind(2), np.ones((1, 3))
    for _ in range(2):
        layer(x).backward()
    twin = duplicate(layer)
    layer.cleargrads()
    y = twin(x)
    y.backward()
    assert_array_equal(y.data, layer(x).data)
    for ours, theirs in zip(layer.params(), twin.params(), strict=True):
        assert ours.grad is None
        assert not np.shares_memory(ours.data, theirs.data)

import copy
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import dezero.functions as F
import dezero.layers as L
from dezero import Layer, Parameter, Variable, optimizers
from dezero.models import MLP, Sequential

X = np.arange(6, dtype=np.float32).reshape(2, 3) / 6

pytestmark = pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))], ids=["copy", "pickle"]
)


def step(model, optimizer):
    model.cleargrads()
    loss = F.sum(model(X) ** 2)
    loss.backward()
    loss.unchain_backward()
    optimizer.update()


@pytest.mark.parametrize("moment", ["new", "called", "backward", "create_graph"])
def test_a_copy_computes_the_same_and_shares_nothing(duplicate, moment):
    model = Sequential(L.LSTM(4), L.BatchNorm(), F.tanh, L.RNN(3), MLP((4, 2)))
    if moment != "new":
        # Deeper than Python's recursion limit, were the graph behind the state copied too.
        for _ in range(200 if moment == "called" else 2):
            y = model(X)
        if moment != "called":
            F.sum(y).backward(create_graph=moment == "create_graph")
    other = duplicate(model)
    assert other.layers[0] is other.l0
    outputs = []
    for each in (model, other):
        np.random.seed(1)
        outputs.append(each(X).data)
    assert_array_equal(*outputs)
    for p, q in zip(model.params(), other.params(), strict=True):
        assert p.data is None or not np.shares_memory(p.data, q.data)
        assert (p.grad is None) == (q.grad is None)
    model.cleargrads()
    F.sum(other(X)).backward()
    assert other.l0.x2f.W.grad is not None
    assert all(param.grad is None for param in model.params())


def test_a_model_copied_with_its_optimizer_trains_on_alike(duplicate):
    model = Sequential(L.LSTM(4), L.Linear(2), L.Linear(2))
    optimizer = optimizers.AdamW(0.1, exempt=[model.l1]).setup(model)
    optimizer.add_hook(optimizers.FreezeParam(model.l2))
    optimizer.set_schedule(optimizers.CosineSchedule(5))
    step(model, optimizer)
    other, its_optimizer = duplicate((model, optimizer))
    for _ in range(2):
        step(model, optimizer)
        step(other, its_optimizer)
    for p, q in zip(model.params(), other.params(), strict=True):
        assert_array_equal(p.data, q.data)


class Bookish(optimizers.Optimizer):
    def __init__(self):
        super().__init__()
        self.totals = {}

    def update_one(self, param):
        self.totals[id(param)] = self.totals.get(id(param), 0) + param.grad.data
        param.data -= self.totals[id(param)]


def test_state_keyed_by_id_follows_the_copied_parameters(duplicate):
    model = Layer()
    model.p = Parameter(0.0)
    model.p.grad = Variable(1.0)
    model.optimizer = Bookish().setup(model)
    model.optimizer.update()
    for each in (duplicate(model), model):
        each.optimizer.update()
        assert each.p.data == -1 - 2


def test_members_called_inputs_are_kept(duplicate):
    layer = Layer()
    layer.inputs = [L.Linear(2)]
    assert duplicate(layer).inputs[0].out_size == 2

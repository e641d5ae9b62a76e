import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero.functions as F
import dezero.layers as L
from dezero import Variable, grad
from tests.derivatives import check_derivatives
from tests.layers.peer import assert_like_torch, randomised

GATES = {"RNNCell": "h", "GRUCell": "rzn", "LSTMCell": "ifuo"}  # in PyTorch's order


def stepwise(cell, xs, *state):
    """Every h, and then the parts of the last state."""
    hs, state = [], (state if len(state) == 2 else state[0]) if state else None
    for t in range(xs.shape[1]):
        state = cell(xs[:, t], state)
        hs.append(state[0] if isinstance(state, tuple) else state)
    return [F.stack(hs, 1), *(state if isinstance(state, tuple) else [state])]


def at_once(cell, xs, *state):
    hs, state = cell.sequence(xs, state or None)
    return [hs, *state]


@pytest.mark.parametrize(("length", "given_state"), [(1, False), (1, True), (3, False), (3, True)])
@pytest.mark.parametrize(
    ("name", "run"), [*((name, stepwise) for name in GATES), ("LSTMCell", at_once)]
)
def test_cells_match_torch_to_third_order(name, run, length, given_state):
    torch = pytest.importorskip("torch")
    cell = randomised(getattr(L, name)(3, 2, dtype=np.float64))
    peer = getattr(torch.nn, name.removesuffix("Cell"))(2, 3, batch_first=True).double()
    pair, zeros = name == "LSTMCell", torch.zeros(3, dtype=torch.float64)

    def theirs(w, xs, *state):
        weights = {}
        for ours, side in (("x", "ih"), ("h", "hh")):
            linears = [getattr(cell, f"{ours}2{gate}") for gate in GATES[name]]
            weights[f"weight_{side}_l0"] = torch.cat([w[linear.W].T for linear in linears])
            weights[f"bias_{side}_l0"] = torch.cat([w.get(linear.b, zeros) for linear in linears])
        state = [part[None] for part in state]
        first = [state] if pair and state else state
        hs, last = torch.func.functional_call(peer, weights, (xs, *first), strict=True)
        return [hs, *(part[0] for part in (last if pair else [last]))]

    arrays = [np.random.randn(4, length, 2), *np.random.randn(given_state * (1 + pair), 4, 3)]
    assert_like_torch(cell, lambda *xs: run(cell, *xs), theirs, arrays, order=3)


@pytest.mark.parametrize("output", range(3))
def test_a_sequence_of_which_one_output_is_used(output):
    cell = randomised(L.LSTMCell(2, 2))
    check_derivatives(lambda xs: at_once(cell, xs)[output], [np.random.randn(1, 2, 2)])


def test_sequences_and_steps_carry_the_same_state():
    layer, xs = randomised(L.LSTM(3, 2)), Variable(np.random.randn(4, 6, 2))

    def results(hs):
        loss = F.sin(hs).sum() + F.sin(layer.h).sum() + F.sin(layer.c).sum()
        found = [hs, layer.h, layer.c, *grad(loss, [xs, *layer.params()])]
        layer.reset_state()
        return found

    steps = results(F.stack([layer(xs[:, t]) for t in range(6)], 1))
    parts = [layer.sequence(xs[:, :2]), layer(xs[:, 2])[:, None], layer.sequence(xs[:, 3:])]
    for found, expected in zip(results(F.concat(parts, 1)), steps, strict=True):
        assert_allclose(found.data, expected.data, atol=1e-12, strict=True)


@pytest.mark.parametrize("create_graph", [False, True])
def test_unchain_backward_truncates_steps_of_an_lstm(create_graph):
    layer = randomised(L.LSTM(3, 2))
    early, late = map(Variable, np.random.randn(2, 4, 2))
    layer(early).sum().unchain_backward()
    layer(late).backward(create_graph=create_graph)
    assert early.grad is None
    assert late.grad.data.all()


def test_unchain_backward_truncates_a_sequence():
    layer = randomised(L.LSTM(3, 2))
    early, late = map(Variable, np.random.randn(2, 4, 3, 2))
    layer.sequence(early).sum().unchain_backward()
    h, c = layer.h.data, layer.c.data
    found = grad(layer.sequence(late), [early, *layer.params()])
    layer.h, layer.c = Variable(h), Variable(c)
    expected = grad(layer.sequence(late), [early, *layer.params()])
    assert not found[0].data.any()
    for a, b in zip(found, expected):
        assert_allclose(a.data, b.data)


@pytest.mark.parametrize("run", [stepwise, at_once])
@pytest.mark.parametrize("weights", [np.float32, np.float64])
@pytest.mark.parametrize("inputs", [np.float32, np.float64, np.int8])
def test_mixed_dtypes_promote_as_in_numpy(run, weights, inputs):
    cell, xs = L.LSTMCell(3, 2, dtype=weights), np.random.randint(-2, 3, (4, 3, 2)).astype(inputs)
    found, expected = run(cell, xs), stepwise(cell, xs.astype(float))
    found += grad(found[0], cell.params())
    expected += grad(expected[0], cell.params())
    for a, b in zip(found, expected):
        assert a.dtype == np.result_type(weights, inputs)
        assert_allclose(a.data, b.data, atol=1e-5)


@pytest.mark.parametrize("name", GATES)
def test_a_cell_refuses_a_whole_sequence_and_the_state_of_another_batch(name):
    cell = getattr(L, name)(3)
    with pytest.raises(ValueError, match="one time step"):
        cell(np.ones((4, 5, 2)))
    with pytest.raises(ValueError, match=r"\(4, 2\).*\(1, 3\).*Start from None"):
        cell(np.ones((4, 2)), cell(np.ones((1, 2))))


def test_what_is_no_sequence_or_no_pair_is_refused():
    cell = L.LSTMCell(3)
    for shape in ((4, 2), (4, 0, 2)):
        with pytest.raises(ValueError, match=r"Give \(batch, length, features\)"):
            cell.sequence(np.ones(shape))
    with pytest.raises(TypeError, match="is a pair"):
        cell(np.ones((2, 2)), Variable(np.ones((2, 3))))

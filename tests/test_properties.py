"""What must hold for any shapes, any index and any graph."""

import operator

import numpy as np
from hypothesis import given, settings, strategies as st
from hypothesis.extra import numpy as hnp
from numpy.testing import assert_allclose, assert_array_equal

import dezero.functions as F
from dezero import Variable, grad, no_grad
from tests.derivatives import check_derivatives
from tests.programs import programs

shapes = hnp.array_shapes(min_dims=0, max_dims=4, min_side=0, max_side=3)
full_shapes = hnp.array_shapes(min_dims=1, max_dims=3, max_side=4)


def positive(*shapes):
    rng = np.random.RandomState(0)
    return [np.asarray(rng.uniform(0.5, 1.5, shape)) for shape in shapes]


def places(shape):
    """Each element's flat position. Moved as x is, it tells where each result came from."""
    return np.arange(np.prod(shape, dtype=int)).reshape(shape)


def added_at(positions, values, shape):
    totals = np.zeros(places(shape).size)
    for position, value in zip(np.ravel(positions), np.ravel(values), strict=True):
        totals[position] += value
    return totals.reshape(shape)


BINARY = {  # the operation, then the value and both partial derivatives
    "add": (operator.add, lambda a, b: (a + b, 1, 1)),
    "sub": (operator.sub, lambda a, b: (a - b, 1, -1)),
    "mul": (operator.mul, lambda a, b: (a * b, b, a)),
    "div": (operator.truediv, lambda a, b: (a / b, 1 / b, -a / b**2)),
    "pow": (operator.pow, lambda a, b: (a**b, b * a ** (b - 1), a**b * np.log(a))),
    "maximum": (F.maximum, lambda a, b: (np.maximum(a, b), a > b, b > a)),
}


@given(
    st.sampled_from(list(BINARY)),
    hnp.mutually_broadcastable_shapes(num_shapes=2, max_dims=4, min_side=0, max_side=3),
)
def test_broadcasting(name, layout):
    f, formulas = BINARY[name]
    a, b, gy = positive(*layout.input_shapes, layout.result_shape)
    value, *partials = formulas(a, b)
    xs = Variable(a), Variable(b)
    y = f(*xs)
    assert_allclose(y.data, value, strict=True)
    for x, gx, partial in zip(xs, grad(y, xs, gy), partials):
        origins = np.broadcast_to(places(x.shape), y.shape)
        assert_allclose(gx.data, added_at(origins, gy * partial, x.shape), atol=1e-12, strict=True)


@settings(max_examples=50)
@given(hnp.mutually_broadcastable_shapes(signature=np.matmul.signature, max_dims=2, max_side=3))
def test_matmul_of_vectors_matrices_and_stacks(layout):
    a, b = positive(*layout.input_shapes)
    assert_allclose(F.matmul(a, b).data, a @ b, strict=True)
    check_derivatives(lambda a, b: a @ b, [a, b], order=1)


@st.composite
def mixed_indices(draw, shape):
    """Integers, slices and arrays side by side."""
    return tuple(
        draw(
            st.integers(-n, n - 1)
            | st.slices(n)
            | st.lists(st.integers(-n, n - 1), min_size=2, max_size=2)
            | hnp.arrays(int, (3, 1), elements=st.integers(-n, n - 1))
        )
        for n in shape
    )


def indices(shape):
    return st.one_of(
        hnp.basic_indices(shape, allow_newaxis=True),
        hnp.integer_array_indices(shape, result_shape=hnp.array_shapes(min_side=0, max_side=3)),
        hnp.arrays(bool, shape),
        hnp.arrays(bool, shape[-1]).map(lambda mask: (..., mask)),
        mixed_indices(shape),
    )


@settings(max_examples=200)
@given(full_shapes, st.data())
def test_indexing(shape, data):
    key = data.draw(indices(shape))
    origins = places(shape)[key]
    x, gy, v = map(Variable, positive(shape, np.shape(origins), shape))
    y = x[key]
    assert_array_equal(y.data, x.data[key], strict=True)
    (gx,) = grad(y, [x], gy, create_graph=True)
    assert_allclose(gx.data, added_at(origins, gy.data, shape), strict=True)
    assert_array_equal(grad(gx, [gy], v)[0].data, v.data[key], strict=True)


@given(shapes, st.booleans(), st.data())
def test_sums_over_any_axes(shape, keepdims, data):
    axis = data.draw(st.none() | hnp.valid_tuple_axes(len(shape)))
    x = Variable(*positive(shape))
    y = x.sum(axis, keepdims)
    assert_allclose(y.data, x.data.sum(axis, keepdims=keepdims), strict=True)
    (gy,) = positive(y.shape)
    spread = np.broadcast_to(gy.reshape(x.data.sum(axis, keepdims=True).shape), shape)
    assert_array_equal(grad(y, [x], gy)[0].data, spread, strict=True)


@settings(max_examples=50)
@given(programs())
def test_a_random_graph_has_numpys_value_and_the_derivatives_of_finite_differences(program):
    arrays = program.inputs()
    assert_allclose(program(*map(Variable, arrays)).data, program.reference(*arrays), atol=1e-12)
    check_derivatives(program, arrays, order=2)


@settings(max_examples=50)
@given(programs(max_steps=15))
def test_every_way_through_a_random_graph_agrees_and_keeps_float32(program):
    xs = [Variable(a) for a in program.inputs(dtype=np.float32)]
    y = program(*xs)
    with no_grad():
        assert_array_equal(program(*xs).data, y.data, strict=True)
    y.backward()
    for x, gx in zip(xs, grad(y, xs, create_graph=True)):
        assert gx.dtype == np.float32
        for other in (x.grad, *grad(y, [x])):
            assert_allclose(other.data, gx.data, rtol=1e-5, atol=1e-6, strict=True)

from collections import namedtuple

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import (
    Parameter,
    Variable,
    flatten_params,
    functional_call,
    gradient,
    hessian,
    hvp,
    jacobian,
    jvp,
    pytree,
    unflatten_params,
    value_and_grad,
    vjp,
)
from dezero.models import Sequential

Pair = namedtuple("Pair", "a b")
A, B = np.array([1.0, 2.0]), np.array([3.0, 5.0])


def assert_tree(found, expected):
    """The same containers, and arrays (not Variables) of the same shapes and values."""
    structures = [
        pytree.flatten(tree, lambda x: (x is None, isinstance(x, Variable), np.shape(x)))
        for tree in (found, expected)
    ]
    assert structures[0] == structures[1]
    for _, a, b in pytree.match(expected, found, "found"):
        assert_allclose(b, a)


def cubic(p):
    return F.sum(p["a"] ** 2 * p["b"][0])


def two_results(p):
    return {"product": p["a"] * p["b"][0], "more": (F.sum(p["a"]), None)}


POINT = {"a": A, "b": [B, None]}


def tree(a, b):
    return {"a": a, "b": [b, None]}


def test_a_gradient_has_the_structure_of_its_argument():
    def f(p):
        assert p["none"] is None and p["empty"] == ([], {})
        return F.sum(p["pair"].a * p["pair"].b * p["numbers"])

    p = {"pair": Pair(A, 2), "none": None, "empty": ([], {}), "numbers": [3, 4], "unused": [A, B]}
    value, found = value_and_grad(f)(p)
    assert value == 22
    expected = {"pair": Pair(np.array([6, 8]), 11), "numbers": 2 * A, "unused": [0 * A, 0 * A]}
    assert_tree(found, p | expected)
    assert found["pair"].b.dtype == np.float64


def test_each_leaf_keeps_its_dtype():
    p = Pair(A.astype("f"), B)
    found = jacobian(lambda p: Pair(F.sin(p.a), F.sin(p.b)))(p)
    assert (found.a.a.dtype, found.b.b.dtype) == (np.float32, np.float64)
    assert gradient(lambda p: F.sum(p.a))(p).a.dtype == np.float32


@pytest.mark.parametrize("x", [None, {}, [None, ()]])
def test_an_argument_may_have_no_leaves(x):
    assert gradient(lambda p, y: y * y, (0, 1))(x, 3.0) == (x, 6)
    for d in (gradient, jacobian, hessian):
        assert d(lambda p: 1.0)(x) == x
    assert jvp(lambda p: 1.0, x, x) == 0
    assert hvp(lambda p: 1.0, x, x) == x
    assert vjp(lambda y: [x], 1.0, [x]) == 0


@pytest.mark.parametrize("kind", [np.array, Variable])
def test_a_value_that_appears_twice_gets_partial_derivatives(kind):
    x = kind(3.0)
    found = gradient(lambda p: p["a"] * p["b"] ** 2)({"a": x, "b": x})
    assert [float(found["a"]), float(found["b"])] == [9, 18]


def test_a_result_that_appears_twice_counts_twice():
    assert vjp(lambda x: [x, x], 1.0, [2.0, 3.0]) == 5
    assert jvp(lambda x: [x, x], 1.0, 2.0) == [2, 2]


def test_f_may_change_its_containers():
    p = {"a": 2.0, "b": 3.0}
    assert gradient(lambda p: p.pop("a") * p.pop("b"))(p) == {"a": 3, "b": 2}
    assert p == {"a": 2, "b": 3}


@pytest.mark.parametrize("rows", [1, 9], ids=["by rows", "by columns"])
def test_a_jacobian_has_the_result_outside_and_the_argument_inside(rows):
    M = np.random.randn(rows, 2)
    found = jacobian(lambda p: Pair(M @ (p["a"] * p["b"][0]), {"s": F.sum(p["a"])}))(POINT)
    assert_tree(found, Pair(tree(M * B, M * A), {"s": tree(np.ones(2), np.zeros(2))}))


def test_a_hessian_comes_in_blocks():
    aa, ab = np.diag(2 * B), np.diag(2 * A)
    assert_tree(hessian(cubic)(POINT), tree(tree(aa, ab), tree(ab, 0 * ab)))


def test_products_match_dicts_by_key():
    da, db = np.random.randn(2, 2)
    v = {"b": (db, None), "a": da}
    assert_tree(jvp(two_results, POINT, v), {"product": da * B + A * db, "more": (da.sum(), None)})
    assert_tree(hvp(cubic, POINT, v), tree(2 * B * da + 2 * A * db, 2 * A * da))
    u = {"more": [7, None], "product": da}
    assert_tree(vjp(two_results, POINT, u), tree(da * B + 7, da * A))


@pytest.mark.parametrize(
    ("v", "message"),
    [
        (A, r"v is of type ndarray. Give a dict with the keys \['a', 'b'\]"),
        (POINT | {"c": A}, r"v is a dict with the keys \['a', 'b', 'c'\]"),
        ({"a": A, "b": [B]}, r"v\['b'\] is a list of length 1. Give a list of length 2"),
        ({"a": A, "b": [B, B]}, r"v\['b'\]\[1\] is of type ndarray. Give None"),
        (tree(A, None), r"v\['b'\]\[0\] is None"),
        (tree(A, np.ones(3)), r"v\['b'\]\[0\] has shape \(3,\).*\(2,\)"),
        (tree({"x": A}, B), r"v\['a'\] is a dict"),
    ],
)
@pytest.mark.parametrize("product", [jvp, hvp])
def test_a_mismatch_is_named_by_its_path(product, v, message):
    with pytest.raises(ValueError, match=message):
        product(cubic, POINT, v)


def test_named_tuples_with_other_fields_do_not_match():
    with pytest.raises(ValueError, match=r"fields \['b', 'a'\]"):
        vjp(lambda x: Pair(x, 2 * x), 1.0, namedtuple("Swapped", "b a")(1.0, 0.0))


def test_a_tuple_holds_arguments_unless_f_cannot_take_a_named_one_that_way():
    assert vjp(lambda a, b: a * b, Pair(2.0, 3.0), 1.0) == (3, 2)
    assert_tree(vjp(lambda p: p.a * p.b, Pair(2.0, 3.0), 1.0), Pair(3, 2))
    assert_tree(vjp(lambda p: p[0] @ p[1] * p[2], ((A, B, 1.0),), 1.0), ((B, A, 13),))


def test_one_result_that_leaves_the_graph_is_refused():
    with pytest.raises(TypeError, match="took the data out"):
        jacobian(lambda x: (x * x, float(x) ** 2))(1.0)


@pytest.mark.parametrize(
    "x", [[1, 2], (1.0, 2.0), [[1, 2], (3, 4)], [A, B], [(A, B), (B, A)], [A, [1, 2]], [], [[], []]]
)
def test_a_list_that_numpy_accepts_is_one_array(x):
    assert_array_equal(gradient(lambda x: F.sum(x**2))(x), 2.0 * np.array(x), strict=True)
    assert hessian(lambda x: F.sum(x**2))(x).shape == 2 * np.shape(x)


@pytest.mark.parametrize("shapes", [[(2,), (2,)], [(2,), (1,)]])
@pytest.mark.parametrize("kind", [np.asarray, Variable])
def test_a_list_of_pairs_trains_whether_or_not_its_shapes_are_equal(shapes, kind):
    def loss(params):
        return sum(F.sum(W**2) + F.sum(b**3) for W, b in params)

    params = [tuple(kind(np.full(shape, k, "f")) for shape in shapes) for k in (1, 2)]
    grads = gradient(loss)(params)
    for k, (W, b), (gW, gb) in zip((1, 2), params, grads, strict=True):
        assert_array_equal(np.asarray(W - 0.5 * gW), np.zeros(shapes[0], "f"), strict=True)
        assert_array_equal(np.asarray(b - gb), np.full(shapes[1], k - 3 * k * k, "f"), strict=True)
    assert flatten_params(grads).size == flatten_params(params).size


def test_v_for_a_stacked_list_may_hold_variables():
    v = Variable(B)
    result = jvp(lambda p: p[0] @ p[1], [A, B], [A, v])
    assert float(result) == 26
    assert_array_equal(dezero.grad(result, v)[0].data, A)


def test_functional_call_takes_a_stacked_list():
    model = Sequential(*[L.Linear(2, nobias=True, in_size=2) for _ in range(2)])
    W1, W2, x = np.random.randn(3, 2, 2)
    found = gradient(lambda p: F.sum(functional_call(model, p, x)))([W1, W2])
    assert_allclose(found, [x.T @ np.ones((2, 2)) @ W2.T, (x @ W1).T @ np.ones((2, 2))])


def test_derivatives_of_containers_nest():
    found = gradient(lambda p: F.sum(gradient(cubic)(p)["a"] ** 2))(POINT)
    assert_tree(found, tree(8 * A * B**2, 8 * A**2 * B))


def test_unflatten_restores_nested_containers():
    like = {"layers": [(np.ones((1, 2)), 1.0), Pair(A, B)], "none": None, "empty": ()}
    assert_array_equal(flatten_params(like).data, [1, 1, 1, 1, 2, 3, 5])
    found = pytree.map(lambda x: x.data, unflatten_params(np.arange(7), like), Variable)
    layers = [(np.array([[0, 1]]), 2), Pair(np.array([3, 4]), np.array([5, 6]))]
    assert_tree(found, like | {"layers": layers})


@pytest.mark.parametrize("kind", [list, tuple, iter])
@pytest.mark.parametrize("items", [[1.0, 2.0], [A, B], [[1, 2], [3]], [(A, B), A]])
def test_unflatten_gives_a_list_for_items_that_are_each_one_array(kind, items):
    found = unflatten_params(flatten_params(kind(items)), kind(items))
    assert type(found) is list
    for part, item in zip(found, items, strict=True):
        assert_array_equal(part.data, np.array(item), strict=True)


def with_aux(x):
    with dezero.no_grad():
        metric = x + 1
    return F.sum(x**2), {"cube": [x**3, None], "metric": metric, "name": "text"}


def test_aux_is_returned_with_arrays_for_its_variables():
    (value, aux), gx = value_and_grad(with_aux, has_aux=True)(A)
    assert_tree((value, gx), (5, 2 * A))
    assert aux.pop("name") == "text"
    assert_tree(aux, {"cube": [A**3, None], "metric": A + 1})
    assert_tree(gradient(lambda x: (x * x, None), has_aux=True)(3.0), (6, None))


def test_aux_is_differentiable_from_outside():
    def outer(x):
        return F.sum(gradient(with_aux, has_aux=True)(x)[1]["cube"][0])

    assert_allclose(gradient(outer)(A), 3 * A**2)
    # Here only aux depends on the outer argument.
    assert gradient(lambda w: gradient(lambda x: (x, w * x), has_aux=True)(3.0)[1])(1.0) == 3
    w = Parameter(2.0)
    gradient(lambda x: (x, w * x), has_aux=True)(3.0)[1].backward()
    assert float(w.grad) == 3


@pytest.mark.parametrize("d", [gradient, value_and_grad])
def test_aux_errors(d):
    for f in (F.sin, lambda x: (x[0], x, x)):
        with pytest.raises(TypeError, match=r"Return a pair \(value, aux\)"):
            d(f, has_aux=True)(A)
    with pytest.raises(TypeError, match="has_aux=True"):
        d(with_aux)(A)


@pytest.mark.parametrize(
    "pack",
    [list, lambda x: Pair(*x), lambda x: [x[0], x[1][:1]], lambda x: [x[0, 0, ...], x[1, 0, ...]]],
)
def test_containers_and_aux_on_a_tape(pack):
    def f(p):
        a, b = p
        return F.sum(a**2 * b), {"product": a * b, "name": "text"}

    tape = dezero.Tape(gradient(f, has_aux=True))
    for _ in range(6):
        a, b = p = pack(np.random.randn(2, 2))
        (ga, _), aux = tape(p)
        assert_tree((ga, aux["product"]), (2 * a * b, a * b))
        assert aux["name"] == "text"
    assert tape.plan()


def test_a_list_of_numbers_from_a_tape_is_one_array():
    def step(x):
        p = {"s": [x[0], x[1]]}
        return hvp(lambda p: F.sum(p["s"] ** 3), p, p)["s"]

    tape = dezero.Tape(step)
    for x in np.random.randn(6, 2):
        assert_allclose(tape(x), 6 * x**2)
    assert tape.plan()

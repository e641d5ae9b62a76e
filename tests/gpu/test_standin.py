"""The stand-in offers nothing that CuPy lacks, and is as strict and as treacherous."""

import importlib
import inspect
import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.gpu import real, standin
from tests.gpu.traffic import traffic

POSITIONAL = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)


def public(owner):
    return {name: getattr(owner, name) for name in dir(owner) if not name.startswith("_")}


def parameters(function):
    """The names by position, and all names with their defaults, also of a compiled function."""
    try:
        found = inspect.signature(function).parameters.values()
    except (ValueError, TypeError):
        # Its docstring starts with the signature, in which Cython puts types before names.
        listed = re.search(r"\((.*?)\)( ->.*)?$", function.__doc__.strip().splitlines()[0])[1]
        listed = re.sub(r"\w+ (?=\w)", "", listed)
        found = inspect.signature(eval(f"lambda {listed}: 0", {"numpy": np})).parameters.values()
    found = [p for p in found if p.name != "self"]
    return [p.name for p in found if p.kind in POSITIONAL], {p.name: p.default for p in found}


def differences(ours, theirs, path):
    """What `ours` offers beyond `theirs`."""
    if isinstance(ours, standin.cupy.ufunc):
        if not (isinstance(theirs, real.cupy.ufunc) and theirs.nin == ours._function.nin):
            yield f"{path} is no such ufunc"
    elif inspect.isfunction(ours):
        (order, defaults), (their_order, their_defaults) = parameters(ours), parameters(theirs)
        if order != their_order[: len(order)] or not defaults.items() <= their_defaults.items():
            yield f"{path} takes {defaults}, not {their_defaults}"
    elif (inspect.ismodule(ours) or inspect.isclass(ours)) and ours is not theirs:
        for name, member in public(ours).items():
            if hasattr(theirs, name):
                yield from differences(member, getattr(theirs, name), f"{path}.{name}")
            else:
                yield f"{path}.{name} does not exist"


@real.needs_cupy
def test_its_names_and_signatures_are_cupys(monkeypatch):
    monkeypatch.undo()  # CuPy imports some of its parts only when they are asked for
    importlib.import_module("cupyx.scipy.special")
    assert len(public(standin.cupy)) > 100
    assert list(differences(standin.cupy, real.cupy, "cupy")) == []
    assert list(differences(standin.MODULES["cupyx"], real.cupyx, "cupyx")) == []
    assert parameters(standin.cupy.ndarray.__init__) == parameters(
        type("Documented", (), {"__doc__": real.cupy.ndarray.__doc__, "__signature__": 0})
    )
    own = set(vars(standin.cupy.ndarray)) - {"_values", "_memory", "__weakref__"}
    assert {name for name in own if not hasattr(real.cupy.ndarray, name)} <= {
        "__firstlineno__",
        "__static_attributes__",
    }


@real.needs_cupy
@pytest.mark.parametrize(
    ("name", "member"),
    [
        ("errstate", lambda: 0),
        ("sum", lambda a, axis=None, *, initial=0: 0),
        ("take", lambda a, axis=None: 0),
        ("stack", lambda tup, axis=1: 0),
        ("ndarray", type("ndarray", (), {"max": lambda self, axis=None, *, where=True: 0})),
    ],
)
def test_the_comparison_finds_each_kind_of_difference(name, member):
    wrong = type("cupy", (), {name: member})
    (found,) = differences(wrong, real.cupy, "cupy")
    assert found.startswith(f"cupy.{name}")


# With DEZERO_TEST_GPU=1, the rest checks these beliefs about CuPy against CuPy itself.


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: x + np.ones(3),
        lambda x: np.ones(3) @ x,
        lambda x: x * np.array(2.0),
        lambda x: x * [1, 2, 3],
        lambda x: np.asarray(x),
        lambda x: np.concatenate([x, np.ones(3)]),
        lambda x: np.where(np.ones(3, bool), x, x),
        lambda x: np.exp(x, where=True),
        lambda x: x.sum(initial=0),
        lambda x: np.add.at(x, (x.astype(int),), 1),
        lambda x: np.block([x, x]),
    ],
)
def test_what_is_refused(cupy, mistake):
    x = cupy.ones(3)
    with pytest.raises(TypeError):
        mistake(x)


def test_solve_does_not_broadcast(cupy):
    with pytest.raises(ValueError, match="must have"):
        np.linalg.solve(cupy.ones((2, 1, 1)), cupy.ones((1, 1)))


@pytest.mark.skipif(real.ON_HARDWARE, reason="a CuPy after 14.2 may not have this bug")
def test_min_fails_with_out_unless_the_array_is_strided(cupy):
    x, out = cupy.arange(6.0).reshape(2, 3), cupy.empty(2)
    with pytest.raises(TypeError):
        x.min(1, out=out)
    assert x[:, 1:].min(1, out=out).tolist() == [1, 4]


def test_what_goes_wrong_in_silence(cupy):
    x = cupy.arange(3.0)
    assert x[cupy.asarray([4])].tolist() == np.take(x, cupy.asarray([4])).tolist() == [1]
    assert np.zeros_like(x, shape=()).shape == (3,)
    assert not np.isfinite(np.linalg.inv(cupy.zeros((2, 2))).get()).any()


def test_numpy_hands_over_and_no_scalar_comes_back(cupy):
    x = cupy.ones(3, np.float32)
    for y in (np.exp(x), x.sum(), x[0], np.arange(2, like=x), np.float32(2) * x, np.dot(x, x)):
        assert type(y) is cupy.ndarray
    assert (x * 0.5).dtype == np.float32 and (x * np.float64(0.5)).dtype == np.float64


def test_arrays_on_another_arrays_memory(cupy):
    memory = cupy.zeros(6, np.float32)
    assert (memory.data + 8 - 4).ptr == memory[1:].data.ptr == memory.data.ptr + 4
    backwards = cupy.ndarray((2,), np.float32, memory.data + 20, (-8,))
    cupy.add(cupy.arange(2, dtype=np.float32), 1, out=backwards)
    cupy.copyto(cupy.lib.stride_tricks.as_strided(memory, (2,), (8,)), 7)
    square = cupy.ndarray((1, 1), np.float32, memory.data + 16)
    cupy.matmul(memory[None, :2], memory[:2, None], out=square)
    assert_array_equal(memory.get(), [7, 0, 7, 2, 49, 1])


@real.needs_standin
def test_it_guards_memory_and_counts(cupy):
    with traffic(uploads=1):
        x = cupy.asarray([1.0, 2.0])
    with pytest.raises(AssertionError, match="outside its allocation"):
        cupy.ndarray((2,), float, x.data + 8)
    assert np.isnan(cupy.empty(2).get()).all()
    for read in (cupy.asnumpy, repr, lambda x: float(x[0]), lambda x: bool(x.any())):
        with traffic(downloads=1):
            read(x)
    with traffic(uploads=1, syncs=1):
        x[np.array([0])], x[x > 1]
    with traffic(copies=1):
        np.exp(x, out=x), np.exp(x[:], out=x)
    with pytest.raises(AssertionError), traffic():
        x.get()

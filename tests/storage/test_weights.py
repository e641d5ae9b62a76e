import os

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file

import dezero.functions as F
import dezero.layers as L
from dezero import Layer, Parameter
from dezero.models import MLP, Sequential
from dezero.storage import load_params, save_params

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.fixture(params=["npz", "safetensors"])
def path(request, tmp_path):
    return tmp_path / f"weights.{request.param}"


def holder(**members):
    layer = Layer()
    vars(layer).update(members)
    return layer


def stored(path):
    if path.suffix == ".safetensors":
        return load_file(path)
    with np.load(path) as file:
        return dict(file)


def test_the_books_keys(path):
    mlp, chain = MLP((4, 2)), Sequential(L.Linear(2), F.relu, L.Linear(1, nobias=True))
    model = holder(mlp=mlp, chain=chain)
    chain(mlp(X))
    model.save_weights(path)
    assert set(stored(path)) == {
        *("mlp/l0/W", "mlp/l0/b", "mlp/l1/W", "mlp/l1/b"),
        *("chain/l0/W", "chain/l0/b", "chain/l2/W"),
    }
    assert_array_equal(stored(path)["mlp/l1/W"], mlp.l1.W.data)


def test_a_file_as_the_book_writes_it_loads_before_the_first_call(tmp_path):
    W, b = np.arange(6.0).reshape(2, 3).T, np.array([1.0, -1.0])
    np.savez_compressed(tmp_path / "w", W=W, b=b, note="ignored", other=np.array(None))
    layer = L.Linear(2)
    layer.b.grad = Parameter(np.ones(2))
    layer.load_weights(tmp_path / "w.npz")
    assert layer.in_size == 3 and layer.W.dtype == np.float64 and layer.b.grad is None
    assert_array_equal(layer(X).data, X @ W + b)


def test_containers_give_keys_only_where_attributes_do_not(path):
    first = L.Linear(1, nobias=True, in_size=1)
    model = holder(blocks=[first, ({"k": Parameter([2.0])},)], first=first, again=first)
    model.save_weights(path)
    assert set(stored(path)) == {"first/W", "again/W", "blocks/1/0/k"}


@pytest.mark.parametrize("contain", [lambda x: [x], lambda x: (x,), lambda x: {"a": x}])
@pytest.mark.parametrize("others", [{}, {"p": 1.0}])
def test_a_file_of_the_books_lacks_the_layers_in_a_container(tmp_path, contain, others):
    np.savez_compressed(tmp_path / "w", **others)
    model = holder(blocks=contain(L.Linear(1)), **{name: Parameter(0.0) for name in others})
    with pytest.raises(KeyError, match=r"lacks blocks/./W.*list, tuple or dict.*book's DeZero"):
        model.load_weights(tmp_path / "w.npz")


@pytest.mark.parametrize("keys", [["p", "blocks/0"], ["other"]])
def test_the_book_is_not_blamed_for_another_architecture(tmp_path, keys):
    np.savez(tmp_path / "w", **dict.fromkeys(keys, 1.0))
    model = holder(p=Parameter(0.0), blocks=[Parameter(0.0), Parameter(0.0)])
    with pytest.raises(KeyError, match=r"lacks .*blocks/1") as raised:
        model.load_weights(tmp_path / "w.npz")
    assert "DeZero" not in str(raised.value)


def test_tied_keys_must_agree(path):
    p, q = Parameter([np.nan, 1.0]), Parameter([0.0, 0.0])
    holder(a=p, b=p).save_weights(path)
    holder(a=q, b=q).load_weights(path)
    assert_array_equal(q.data, [np.nan, 1.0])
    holder(a=Parameter([1.0, 2.0]), b=Parameter([1.0, 3.0])).save_weights(path)
    with pytest.raises(ValueError, match="a, b are one Parameter"):
        holder(a=q, b=q).load_weights(path)


@pytest.mark.parametrize(
    "model",
    [
        holder(d={1: Parameter(1.0), "1": Parameter(2.0)}),
        holder(**{"a/b": Parameter(1.0), "a": holder(b=Parameter(2.0))}),
        holder(d={object(): Parameter(1.0)}),
    ],
)
def test_keys_that_would_not_tell_parameters_apart(path, model):
    with pytest.raises((ValueError, TypeError), match="dict key"):
        model.save_weights(path)
    assert not path.exists()


def test_a_cycle_is_reported_and_loses_nothing(path):
    model = holder(p=Parameter(1.0), child=holder(q=Parameter(2.0)))
    model.child.parent = model
    with pytest.warns(UserWarning, match="child/parent refers back"):
        model.save_weights(path)
    assert stored(path) == {"p": 1.0, "child/q": 2.0}


def test_parameters_without_values_come_back_without(path):
    model = holder(used=L.Linear(2), unused=L.Linear(2))
    model.used(X)
    model.save_weights(path)
    other = holder(used=L.Linear(2), unused=L.Linear(2))
    other.unused(X)
    other.load_weights(path)
    assert_array_equal(other.used.W.data, model.used.W.data)
    assert other.unused.W.data is None and other.unused.in_size is None
    assert other.unused(X[:, :1]).shape == (2, 2)


@pytest.mark.parametrize(
    ("sizes", "error", "match"),
    [((4, 2, 2), KeyError, "lacks l2/W, l2/b"), ((4, 3), ValueError, r"l1/W has shape \(4, 2\)")],
)
@pytest.mark.parametrize("called", [False, True])
def test_a_refused_load_changes_nothing(path, sizes, error, match, called):
    saved, model = MLP((4, 2)), MLP(sizes)
    saved(X)
    saved.save_weights(path)
    if called:
        model(X)
    before = [param.data for param in model.params()]
    with pytest.raises(error, match=match) as raised:
        model.load_weights(path)
    assert path.name in str(raised.value)
    assert all(param.data is data for param, data in zip(model.params(), before))


def test_the_open_sizes_of_one_layer_must_agree(tmp_path):
    ones = np.ones(3)
    np.savez(tmp_path / "w", gamma=ones, beta=ones, avg_mean=ones[:1], avg_var=ones)
    with pytest.raises(ValueError, match=r"avg_mean has shape \(1,\)"):
        L.BatchNorm().load_weights(tmp_path / "w.npz")


def test_the_suffix_is_added(tmp_path):
    holder(p=Parameter(3.0)).save_weights(str(tmp_path / "w.1"))
    assert os.listdir(tmp_path) == ["w.1.npz"]
    model = holder(p=Parameter(0.0))
    model.load_weights(tmp_path / "w.1")
    assert model.p.data == 3
    with pytest.raises(FileNotFoundError, match="nowhere"):
        model.load_weights(tmp_path / "nowhere")


def test_a_failed_write_leaves_the_old_file(path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    holder(p=Parameter(1.0)).save_weights(path)
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=path.name):
        holder(p=Parameter(2.0)).save_weights(path)
    assert stored(path) == {"p": 1.0} and os.listdir(path.parent) == [path.name]


def test_parameters_by_position(path):
    save_params(path, (Parameter(value) for value in ([1.0, 2.0], 3.0)))
    assert set(stored(path)) == {"0", "1"}
    params = [Parameter(None), Parameter(0.0)]
    with pytest.raises(ValueError, match="holds 2 arrays, but 1"):
        load_params(path, params[:1])
    with pytest.raises(KeyError, match="lacks 2"):
        load_params(path, [*params, Parameter(0.0)])
    with pytest.raises(ValueError, match="0 has shape"):
        load_params(path, params[::-1])
    assert params[0].data is None
    load_params(path, params)
    assert [param.data.tolist() for param in params] == [[1.0, 2.0], 3.0]


@pytest.mark.parametrize("params", [[], [np.ones(1)], {Parameter(1.0)}, Layer()])
def test_what_has_no_positions_is_refused(path, params):
    with pytest.raises((TypeError, ValueError), match=r"[Pp]arameters"):
        save_params(path, params)


@pytest.mark.parametrize("suffix", [".npz", ".safetensors"])
def test_strict_loading_refuses_keys_that_the_model_lacks(tmp_path, suffix):
    def build(depth):
        return Sequential(*[L.Linear(2, in_size=2) for _ in range(depth)], L.Linear(2))

    path, large, small = tmp_path / f"w{suffix}", build(2), Sequential(L.Linear(2, in_size=2))
    large.save_weights(path)
    before = small.l0.W.data
    with pytest.raises(ValueError, match=r"it holds .*l1/W.*which the model lacks.*strict=False"):
        small.load_weights(path, strict=True)
    assert small.l0.W.data is before
    for model, strict in ((small, False), (build(2), True)):  # the last W is unset in the file
        model.load_weights(path, strict=strict)
        assert_array_equal(model.l0.W.data, large.l0.W.data)

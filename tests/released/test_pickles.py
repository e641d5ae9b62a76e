"""What a release has pickled or saved still opens, and trains as a newly built object does."""

import io
import json
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import dezero
from dezero import Variable, optimizers
from tests.released import pickles
from tests.released.api import lookup

ARCHIVE = Path(__file__).parents[1] / "fixtures" / "pickles-1.zip"


def stored(name):
    with zipfile.ZipFile(ARCHIVE) as archive:
        return archive.read(name)


def load(name):
    return pickle.loads(stored(f"{name}.pkl"))


def assert_same_weights(model, expected):
    for p, q in zip(model.params(), expected.params(), strict=True):
        assert (p.data is None) == (q.data is None)
        if p.data is not None:
            assert_allclose(p.data, q.data, rtol=1e-3, atol=1e-5, strict=True)


def assert_trains_on(name, model, optimizer):
    """Compare with a run that has never been stored."""
    twin, its_optimizer, x = pickles.run(name)
    before = [p.data.copy() for p in model.params() if p.data is not None]
    pickles.train(model, optimizer, x, 2)
    pickles.train(twin, its_optimizer, x, 2)
    assert_same_weights(model, twin)
    assert any((p.data != old).any() for p, old in zip(model.params(), before))


@pytest.mark.parametrize("name", pickles.RUNS)
def test_a_pickled_run_trains_on(name):
    assert_trains_on(name, *load(name))


@pytest.mark.parametrize("name", pickles.RUNS)
def test_a_checkpoint_trains_on(name, tmp_path):
    (tmp_path / "run").write_bytes(stored(f"{name}.ckpt"))
    model, optimizer, _ = pickles.start(name)
    dezero.load_checkpoint(tmp_path / "run", model, optimizer)
    assert_trains_on(name, model, optimizer)


@pytest.mark.parametrize("name", pickles.RUNS)
def test_a_checkpoint_is_still_written_in_format_1(name, tmp_path):
    dezero.save_checkpoint(tmp_path / "run", *load(name))
    with np.load(tmp_path / "run") as new, np.load(io.BytesIO(stored(f"{name}.ckpt"))) as old:
        assert list(new) == list(old)
        manifests = [json.loads(file["manifest"].tobytes()) for file in (new, old)]
        for section in ("model", "optimizer"):
            assert manifests[0][section] == manifests[1][section]
        for key in (key for key in old if key.startswith(("model/", "optimizer/"))):
            np.testing.assert_array_equal(new[key], old[key], strict=True)


@pytest.mark.parametrize("name", pickles.MODELS)
def test_a_weights_file_opens(name, tmp_path):
    (tmp_path / "w.npz").write_bytes(stored(f"{name}.npz"))
    model = pickles.start(name)[0]
    model.load_weights(tmp_path / "w.npz")
    assert_same_weights(model, pickles.run(name)[0])


@pytest.mark.parametrize("name", pickles.LARGE)
@pytest.mark.slow
def test_a_large_model_that_was_pickled_before_its_first_call_trains(name):
    model, twin = load(name), pickles.start(name)[0]
    assert type(model) is type(twin)
    for each in (model, twin):
        pickles.train(each, optimizers.SGD(1e-3).setup(each), pickles.PHOTOS, 1)
    assert_same_weights(model, twin)
    assert np.abs(list(model.params())[-1].data).max() > 0  # the last bias starts as zeros


def test_functions_and_classes_are_found_again():
    found = load("names")
    assert {"dezero.functions:attention", "dezero:no_grad", "dezero.tape:Plan"} <= found.keys()
    assert [name for name, value in found.items() if value is not lookup(name)] == []


def test_the_pickles_hold_an_instance_of_every_layer_model_and_optimizer():
    held = set()

    class Noting(pickle.Unpickler):
        def find_class(self, module, name):
            held.add(found := super().find_class(module, name))
            return found

    for name in [*pickles.RUNS, *pickles.LARGE]:
        Noting(io.BytesIO(stored(f"{name}.pkl"))).load()
    modules = ("dezero.layers:", "dezero.models:", "dezero.optimizers:")
    public = {kind for name, kind in load("names").items() if name.startswith(modules)}
    assert public - held == {dezero.Layer, dezero.Model, optimizers.Optimizer}  # base classes


def test_variables_keep_what_they_may_be_used_for():
    found = load("variables")
    x = found["leaf"]
    (x * found["constant"]).backward()
    assert (x.name, float(x.grad), found["constant"].grad) == ("x", 2, None)
    for name, cause in {
        "without a graph": "no_grad",
        "gradient": "create_graph=True",
        "from a tape": "result of a Tape",
    }.items():
        with pytest.raises(RuntimeError, match=cause):
            found[name].backward()
    with pytest.warns(UserWarning, match="create_graph=True"):
        (found["gradient"] * Variable(1.0)).backward()
    (found["simple"] ** 2).backward()
    assert found["simple"].grad == 4


def test_a_trainer_and_what_goes_with_it():
    (found, plan), (twins, new_plan) = load("others"), pickles.others()
    assert type(found["history"]) is dezero.History
    assert_allclose(found["history"]["loss"], twins["history"]["loss"], rtol=1e-5)
    losses = []
    for each in (found, twins):
        np.random.seed(2)
        losses.append(each["trainer"].fit(each["loader"], 2)["loss"])
    assert_allclose(*losses, rtol=1e-5)
    for _ in range(4):
        assert_allclose(found["tape"](pickles.ROWS), twins["tape"](pickles.ROWS), rtol=1e-4)
    assert repr(plan).splitlines()[0] == repr(new_plan).splitlines()[0]


def test_convolution_functions_from_before_groups_and_dilation():
    # The first release wrote this: a Conv2d and a Deconv2d, for a kernel of 1 x 2.
    conv, deconv = pickle.loads(
        b"(lp0\nccopy_reg\n_reconstructor\np1\n(cdezero.functions.convolution\nConv2d\np2\n"
        b"c__builtin__\nobject\np3\nNtp4\nRp5\n(dp6\nVwindows\np7\ng1\n"
        b"(cdezero.functions.windows\nWindows\np8\ng3\nNtp9\nRp10\n(dp11\nVkernel\np12\n(I1\nI2\n"
        b"tp13\nsVstride\np14\n(I1\nI1\ntp15\nsVpad\np16\n(I0\nI0\ntp17\nsbsVshape\np18\n(tsbag1\n"
        b"(cdezero.functions.convolution\nDeconv2d\np19\ng3\nNtp20\nRp21\n(dp22\ng7\ng10\nsg18\n"
        b"(I1\nI1\nI1\nI4\ntp23\nsba."
    )
    x, w = np.array([1.0, 2.0, 4.0]), np.array([3.0, 5.0])
    images, kernels = x.reshape(1, 1, 1, 3), w.reshape(1, 1, 1, 2)
    assert_allclose(conv(images, kernels).data.ravel(), np.correlate(x, w))
    assert_allclose(deconv(images, kernels).data.ravel(), np.convolve(x, w))


def test_a_pickle_opens_before_dezero_has_been_imported():
    script = "import pickle, sys; print(pickle.loads(sys.stdin.buffer.read()).__name__)"
    old_path = b"cdezero.layers.regularizing\nBatchNorm\n."
    result = subprocess.run([sys.executable, "-c", script], input=old_path, capture_output=True)
    assert result.stdout.strip() == b"BatchNorm", result.stderr

"""Training steps in many styles, each with a change between two calls.

A style yields a function that gives the weight of the loss, and then makes its change.
The whole run must equal the eager one, and the change must be visible in it.
"""

import argparse
import array
import collections
import configparser
import contextvars
import dataclasses
import enum
import functools
import importlib
import itertools
import operator
import os
import sys
import threading
import types
import weakref

import numpy as np
import pytest

import dezero
import dezero.functions as F
import dezero.layers as L
from tests.tape.twins import batches, check, classifier, weights

STYLES = {}


def style(f):
    STYLES[f.__name__] = f
    return f


class Plain:
    pass


class AttributeDict(dict):
    __getattr__ = dict.__getitem__
    __setattr__ = dict.__setitem__


# Attributes


@style
def attribute_appears(_):
    args = argparse.Namespace()
    yield lambda: getattr(args, "w", 1.0)
    args.w = 2.0


@style
def attribute_disappears(_):
    args = types.SimpleNamespace(w=2.0)
    yield lambda: args.w if hasattr(args, "w") else 1.0
    del args.w


@style
def one_attribute_replaces_another(_):
    args = types.SimpleNamespace(other=0)
    yield lambda: getattr(args, "w", 1.0)
    args.w = vars(args).pop("other") + 2.0


@style
def attribute_of_a_base_class(_):
    base = type("Base", (), {"w": 1.0})
    settings = type("Settings", (base,), {})()
    yield lambda: settings.w
    base.w = 2.0


@style
def subclass_hides_an_inherited_attribute(_):
    class Base:
        w = 1.0

    class Settings(Base):
        pass

    yield lambda: Settings.w
    Settings.w = 2.0


@style
def slot_is_filled(_):
    settings = type("Settings", (), {"__slots__": ("w",)})()
    yield lambda: getattr(settings, "w", 1.0)
    settings.w = 2.0


@style
def attribute_appears_on_a_parameter(_):
    p = dezero.Parameter(np.ones(1))
    yield lambda: getattr(p, "scale", 1.0)
    p.scale = 2.0


@style
def attribute_appears_on_a_layers_class(_):
    class Scale(dezero.Layer):
        def forward(self):
            return getattr(self, "w", 1.0)

    layer = Scale()
    yield lambda: layer()
    Scale.w = 2.0


@style
def computed_name(_):
    settings = types.SimpleNamespace(w0=1.0)
    yield lambda: getattr(settings, f"w{len([])}")
    settings.w0 = 2.0


@style
def all_attributes(_):
    settings = types.SimpleNamespace(a=1.0)
    yield lambda: sum(vars(settings).values())
    settings.b = 1.0


@style
def dataclass_as_a_dict(_):
    settings = dataclasses.make_dataclass("Settings", ["a"])(1.0)
    yield lambda: sum(dataclasses.asdict(settings).values())
    settings.a = 2.0


@style
def keyword_as_a_name(_):
    args = argparse.Namespace(**{"lambda": 1.0, "weight-decay": 0.0})
    yield lambda: getattr(args, "lambda") + getattr(args, "weight-decay")
    setattr(args, "lambda", 2.0)


@style
def descriptor(_):
    class Setting:
        value = 1.0

        def __get__(self, instance, owner):
            return self.value

    setting = Setting()
    settings = type("Settings", (), {"w": setting})()
    yield lambda: settings.w
    setting.value = 2.0


@style
def global_appears(context):
    scope = {}
    exec("def weight(): return globals().get('W', 1.0)", scope)
    yield scope["weight"]
    scope["W"] = 2.0


@style
def builtin_is_hidden(context):
    scope = {}
    exec("def weight(): return abs(1.0)", scope)
    yield scope["weight"]
    scope["abs"] = lambda x: 2.0


@style
def dataclass_is_compared(_):
    kind = dataclasses.make_dataclass("Settings", ["a"])
    settings, default = kind(1), kind(1)
    yield lambda: 1.0 + (settings == default)
    settings.a = 2


@style
def computed_name_of_an_item(_):
    settings, names = {"loss": types.SimpleNamespace()}, ["LOSS"]
    settings["loss"].w0 = 1.0
    yield lambda: getattr(settings[names[0].lower()], "w" + str(len([])))
    settings["loss"].w0 = 2.0


@style
def order_of_a_dict(_):
    terms = {"a": 1.0, "b": 2.0}
    yield lambda: next(iter(terms.values()))
    terms["a"] = terms.pop("a")


@style
def large_array_in_a_dict(_):
    data = {"table": np.ones(100_000)}
    yield lambda: float(data["table"][7])
    data["table"][7] = 2


@style
def large_array_in_a_loop(_):
    data = {"tables": [np.ones(100_000)]}
    yield lambda: sum(float(table[7]) for table in data["tables"])
    data["tables"][0][7] = 2


# Code


@style
def code_is_replaced_in_place(_):
    def weight():
        return 1.0

    yield weight
    weight.__code__ = (lambda: 2.0).__code__


@style
def default_is_replaced(_):
    def weight(w=1.0):
        return w

    yield weight
    weight.__defaults__ = (2.0,)


@style
def method_is_overridden_later(_):
    class Base(dezero.Layer):
        def forward(self):
            return 1.0

    class Derived(Base):
        pass

    layer = Derived()
    yield lambda: layer()
    Derived.forward = lambda self: 2.0


@style
def class_of_an_object_is_replaced(_):
    settings = type("Old", (), {"w": property(lambda self: 1.0)})()
    yield lambda: settings.w
    settings.__class__ = type("New", (), {"w": property(lambda self: 2.0)})


@style
def backward_is_replaced(_):
    class Identity(dezero.Function):
        def forward(self, x):
            return x.copy()

        def backward(self, gy):
            return gy

    x = dezero.Variable(1.0)
    yield lambda: dezero.grad(Identity()(x), x, create_graph=True)[0]
    Identity.backward = lambda self, gy: 2 * gy


@style
def function_of_dezeros_is_replaced(context):
    yield lambda: F.exp(1.0)
    context.monkeypatch.setattr(F, "exp", F.sin)


@style
def method_of_dezeros_is_replaced(context):
    layer = L.Dropout(0.0)
    yield lambda: layer(1.0)
    context.monkeypatch.setattr(L.Dropout, "forward", lambda self, x: 2.0)


@style
def module_is_reloaded(context):
    module = context.module("reloaded.py", "def weight():\n    return 1.0\n")
    yield lambda: module.weight()
    context.module("reloaded.py", "def weight():\n    return 2.0 + 0\n")


# Containers


def in_mapping(make):
    def run(_):
        inner = {"w": 1.0}
        settings = make(inner)
        yield lambda: settings["w"]
        (inner if isinstance(settings, types.MappingProxyType) else settings)["w"] = 2.0

    return run


for _make in (collections.UserDict, collections.ChainMap, types.MappingProxyType, AttributeDict):
    STYLES[_make.__name__] = in_mapping(_make)


@style
def dict_with_getattr(_):
    settings = AttributeDict(loss=AttributeDict(w=1.0))
    yield lambda: settings.loss.w
    settings.loss.w = 2.0


@style
def config_parser(_):
    parser = configparser.ConfigParser()
    parser["loss"] = {"w": "1"}
    yield lambda: parser.getfloat("loss", "w")
    parser["loss"]["w"] = "2"


@style
def environment_variable(context):
    context.monkeypatch.setenv("DEZERO_TEST_WEIGHT", "1")
    yield lambda: float(os.environ["DEZERO_TEST_WEIGHT"])
    os.environ["DEZERO_TEST_WEIGHT"] = "2"


@style
def pandas_series(_):
    settings = pytest.importorskip("pandas").Series({"w": 1.0})
    yield lambda: settings["w"]
    settings["w"] = 2.0


@style
def bound_method_of_a_dict(_):
    settings = {}
    get = settings.get
    yield lambda: get("w", 1.0)
    settings["w"] = 2.0


@style
def attribute_getter(_):
    settings = types.SimpleNamespace(w=1.0)
    yield lambda: operator.attrgetter("w")(settings)
    settings.w = 2.0


@style
def dotted_attribute_getter(_):
    settings = types.SimpleNamespace(loss=types.SimpleNamespace(w=1.0))
    yield lambda: operator.attrgetter("loss.w")(settings)
    settings.loss.w = 2.0


@style
def dotted_path(_):
    settings = types.SimpleNamespace(loss=types.SimpleNamespace(w=1.0))
    yield lambda: functools.reduce(getattr, "loss.w".split("."), settings)  # noqa: SIM905
    settings.loss.w = 2.0


@style
def stored_method_caller(_):
    class Settings:
        w = 1.0

        def weight(self):
            return self.w

    settings, read = Settings(), operator.methodcaller("weight")
    yield lambda: read(settings)
    settings.w = 2.0


@style
def typed_array(_):
    values = array.array("d", [1.0])
    yield lambda: values[0]
    values[0] = 2.0


@style
def long_list(_):
    values = [1.0] * 5000
    yield lambda: values[4999]
    values[4999] = 2.0


@style
def context_variable(_):
    w = contextvars.ContextVar("w")
    yield lambda: w.get(1.0)
    w.set(2.0)


@style
def thread_local(_):
    local = threading.local()
    yield lambda: getattr(local, "w", 1.0)
    local.w = 2.0


@style
def weak_reference(_):
    first, second = Plain(), Plain()
    first.w = second.w = 1.0
    reference, proxy = weakref.ref(first), weakref.proxy(second)
    yield lambda: reference().w * proxy.w
    first.w = 2.0
    yield
    second.w = 2.0
    yield


@style
def enum_member(_):
    mode = enum.Enum("Mode", {"LOW": 1.0, "HIGH": 2.0})
    settings = types.SimpleNamespace(mode=mode.LOW)
    yield lambda: settings.mode.value
    settings.mode = mode.HIGH


@style
def cached_property(_):
    class Settings:
        @functools.cached_property
        def w(self):
            return self.source

    settings = Settings()
    settings.source = 1.0
    yield lambda: settings.w
    settings.source = 2.0
    del settings.w


# Modules


@style
def module_without_an_init_file(context):
    module = context.module("folder/settings.py", "W = 1.0\n")
    folder = sys.modules["folder"]
    yield lambda: folder.settings.W
    module.W = 2.0


@style
def installed_module(context):
    module = context.module("site-packages/installed.py", "W = 1.0\n")
    yield lambda: module.W
    module.W = 2.0


@style
def global_of_an_installed_function(context):
    module = context.module("site-packages/helper.py", "W = 1.0\ndef weight():\n    return W\n")
    yield module.weight
    module.W = 2.0


@style
def installed_config_object(context):
    source = (
        "class Node:\n    def __init__(self, v): self._value = v\n"
        "class Config:\n    def __init__(self): self._nodes = {'w': Node(1.0)}\n"
        "    def __getattr__(self, name): return self._nodes[name]._value\n"
    )
    config = context.module("site-packages/configs.py", source).Config()
    yield lambda: config.w
    config._nodes["w"]._value = 2.0


@style
def import_inside_the_step(context):
    module = context.module("inner.py", "V = 0.0\nW = 1.0\n")

    def weight():
        from inner import V, W

        return V + W

    yield weight
    module.W = 2.0


# Arrays


@style
def large_array_of_zeros(_):
    bank = np.zeros((10_000, 3))
    yield lambda: F.sum(1 + bank[[1, 2]]) / 6
    bank[2] = 1


@style
def number_from_a_large_array(_):
    table = np.ones(100_000)
    yield lambda: float(table[7])
    table[7] = 2


@style
def large_array_of_zeros_that_is_an_input_too(_):
    bank = np.zeros((10_000, 3))
    yield lambda: F.mean(bank) + F.mean(1 + bank[[1, 2]])
    bank.fill(1)


@style
def large_input_is_normalized(_):
    data = np.random.rand(100_000)
    yield lambda: F.mean(data) / data.max()
    data += 1


@style
def large_input_is_refilled(_):
    data = np.random.rand(100_000)
    yield lambda: F.mean(data)
    data += 1


@style
def array_of_a_weight_that_is_not_trained(_):
    w = dezero.Parameter(np.ones(20_000)).data
    yield lambda: float(w.max())
    w[3] = 2


# What cannot be guarded is reported.

REPORTED = {}


def reported(message):
    def register(f):
        REPORTED[f.__name__] = f, message
        return f

    return register


@reported("changes: values")
def list_iterator(_):
    values = iter([1.0] * 8 + [2.0] * 99)
    yield lambda: next(values)


@reported("changes: values")
def generator(_):
    values = (1.0 + (i > 8) for i in itertools.count())
    yield lambda: next(values)


@reported("changes: advance")
def method_of_an_iterator(_):
    advance = iter([1.0] * 8 + [2.0] * 99).__next__
    yield lambda: advance()


@reported("changes: advance")
def method_of_a_generator(_):
    advance = (1.0 + (i > 8) for i in itertools.count()).send
    yield lambda: advance(None)


@reported("gives to eval")
def text_is_evaluated(_):
    scope = {"w": 1.0}
    yield lambda: eval("w", scope)
    scope["w"] = 2.0


@reported("data, which is too large")
def huge_array(_):
    data = np.zeros(10_000_000)
    yield lambda: 1 + data[0]
    data[0] = 1


@reported("w, which shares memory with an updated weight")
def array_of_a_weight(context):
    w = context.model.l2.b.data
    yield lambda: 1.0 + (abs(w[0]) > 0.05)


@reported("w, which shares memory with an updated weight")
def view_of_a_weight_is_clipped(context):
    w = context.model.l2.b.data[:1]
    yield lambda: np.clip(w, -0.05, 0.05, out=w) is w


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Check a style, and return the eager losses with and without its changes."""

    def module(path, source):
        path = tmp_path / path
        path.parent.mkdir(exist_ok=True)
        path.write_text(source)
        root = path.parent if path.parent.name == "site-packages" else tmp_path
        monkeypatch.syspath_prepend(root)
        name = ".".join(path.relative_to(root).with_suffix("").parts)
        return importlib.reload(importlib.import_module(name))

    def program(make, wrap, change=True):
        model, optimizer, _ = classifier()
        model(np.ones((1, 3)))
        with monkeypatch.context() as patch:
            changes = make(types.SimpleNamespace(model=model, module=module, monkeypatch=patch))
            weight = next(changes)

            @wrap
            def step(x, t):
                model.cleargrads()
                loss = F.softmax_cross_entropy(model(x), t) * weight()
                loss.backward()
                optimizer.update()
                return loss

            for i, (x, t) in enumerate(batches(18)):
                if change and i in (6, 12):
                    next(changes, None)
                yield float(step(x, t))
        yield weights(model)

    def run(make, replayed):
        check(functools.partial(program, make), replayed=replayed)
        return [seeded(program(make, lambda step: step, change)) for change in (True, False)]

    def seeded(results):
        np.random.seed(0)
        return list(results)[:-1]

    modules = set(sys.modules)
    yield run
    for name in set(sys.modules) - modules:
        if str(tmp_path) in repr(sys.modules[name]) or name == "folder":
            del sys.modules[name]


@pytest.mark.parametrize("name", STYLES)
def test_a_replay_follows_the_change(name, run):
    changed, unchanged = run(STYLES[name], replayed=True)
    assert changed[:6] == unchanged[:6] and changed[6] != unchanged[6]


@pytest.mark.parametrize("name", REPORTED)
def test_what_cannot_be_guarded_stays_eager_and_is_named(name, run):
    make, message = REPORTED[name]
    with pytest.warns(UserWarning, match=f"eagerly from now on.*{message}") as caught:
        run(make, replayed=False)
    assert [warning.filename for warning in caught] == [__file__]

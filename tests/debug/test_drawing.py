import math
import sys
from collections import Counter
from xml.etree import ElementTree

import numpy as np
import pytest

import dezero
import dezero.functions as F
import dezero.layers as L
from dezero import Parameter, Variable, draw
from dezero.debug.dot import COLOURS, describe
from dezero.models import MLP, Sequential
from tests.debug.pictures import AWKWARD_NAMES, needs_dot, neuron, texts

SVG = "{http://www.w3.org/2000/svg}"
KINDS = {fill: kind for kind, (fill, _) in COLOURS.items()}


def groups(drawing, kind):
    found = ElementTree.fromstring(drawing._repr_svg_()).iter(SVG + "g")
    return [group for group in found if kind in group.get("class", "").split()]


def words(group):
    return " ".join(" ".join(texts(ElementTree.tostring(group))).split())


def nodes(drawing):
    """The kind and the text of each node, as Graphviz drew it."""
    return [(KINDS[group[1].get("fill")], words(group)) for group in groups(drawing, "node")]


def named(drawing, wanted):
    """The first word of each node of one kind."""
    return Counter(text.split()[0] for kind, text in nodes(drawing) if kind == wanted)


@needs_dot
def test_a_neuron_shows_names_values_and_gradients():
    y = neuron()
    before = draw(y)
    y.backward(retain_grad=True)
    assert ("variable", "x1 2") in nodes(before)
    assert {
        ("variable", "x1 value 2 grad -1.5"),
        ("variable", "x2 value 0 grad 0.5"),
        ("parameter", "w1 value -3 grad 1"),
        ("parameter", "w2 value 1 grad 0"),
        ("parameter", "b value 6.881 grad 0.5"),
        ("variable", "y value 0.7071 grad 1"),
    } <= set(nodes(draw(y)))
    assert named(before, "operation") == {"Mul": 2, "Add": 2, "Tanh": 1}
    assert len(groups(before, "edge")) == 14


@needs_dot
def test_large_nodes_constants_and_backward_nodes():
    x = Variable(np.full((5, 5), 2.0), "x")
    y = F.sin(x * 7)
    (gx,) = dezero.grad(y, x, create_graph=True)
    (3 * x).backward()
    drawing = draw([y, gx])
    assert {("variable", "x (5, 5) value norm 10 grad norm 15"), ("constant", "7")} <= set(
        nodes(drawing)
    )
    assert named(drawing, "operation") == {"Mul": 1, "Sin": 1}
    assert named(drawing, "made by backward")["Cos"] == 1


@pytest.mark.parametrize(
    ("array", "lines"),
    [
        (np.array([[1, -20], [300, 4]]), ["[  1 -20]", "[300   4]"]),
        (np.array([-0.0, np.nan]), ["[0 nan]"]),
        (np.array(True), ["True"]),
        (np.full(100, 1e200), ["norm 1e+201"]),
        (np.full(100, 6e4, np.float16), ["norm 6e+05"]),
        (np.full(100, -128, np.int8), ["norm 1280"]),
        (np.full(100, 3 + 4j), ["norm 50"]),
        (np.array([0, 1, 2, 3, math.inf]), ["norm inf"]),
        (np.array([0, 1, 2, 3, math.nan]), ["norm nan"]),
        (np.zeros((0, 2)), ["norm 0"]),
    ],
)
def test_values_are_described_truly(array, lines):
    assert describe(array) == lines


@needs_dot
def test_a_leaf_no_data_no_bias_and_a_dropped_output():
    x = Variable(np.ones((2, 1)), "x")
    assert nodes(draw(x)) == [("variable", "x (2, 1) [1] [1]")]
    assert nodes(draw(Parameter(None, "W"))) == [("parameter", "W None")]
    assert len(nodes(draw(F.split(x, 2)[1]))) == 3
    assert len(nodes(draw(F.linear(x, np.ones((1, 1)))))) == 4


@pytest.fixture(params=[pytest.param("dot", marks=needs_dot), "pygraphviz"])
def either_graphviz(request, tmp_path, monkeypatch):
    if request.param == "pygraphviz":
        pytest.importorskip("pygraphviz")
        monkeypatch.setenv("PATH", str(tmp_path))


def test_names_stay_text(either_graphviz):
    model = dezero.Model()
    model.parts = {name: L.Linear(1) for name in AWKWARD_NAMES}
    ys = [part(Variable([[1.0]], name)) for name, part in model.parts.items()]
    framed, folded = (texts(draw(ys, model=model, fold=fold)._repr_svg_()) for fold in (None, 1))
    for name in AWKWARD_NAMES:
        assert {*name.split("\n"), *f"parts/{name}: Linear".split("\n")} <= set(framed)
        assert set(f"parts/{name}".split("\n")) <= set(folded)


def test_every_format(either_graphviz, tmp_path):
    starts = {
        "dot": b"digraph",
        "svg": b"<?xml",
        "png": b"\x89PNG",
        "pdf": b"%PDF",
        "html": b"<!doc",
    }
    for suffix, start in starts.items():
        draw(neuron(), tmp_path / f"g.{suffix}")
        assert (tmp_path / f"g.{suffix}").read_bytes().startswith(start)


def test_without_graphviz_only_dot_text_is_saved(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    drawing = draw(neuron(), tmp_path / "g.dot")
    assert (tmp_path / "g.dot").read_text() == drawing.source
    with pytest.raises(RuntimeError, match=r"install graphviz.*\.\[draw\]"):
        drawing.save(tmp_path / "g.svg")
    assert not (tmp_path / "g.svg").exists()


@needs_dot
@pytest.mark.parametrize("wrap", [Variable, np.asarray])
def test_a_transformer_block_at_each_depth(wrap):
    block = L.TransformerBlock(8, 2)
    y = block(wrap(np.random.randn(2, 5, 8)))
    outer, inner = ["norm1", "norm2", "up", "down"], ["query", "key", "value", "out"]
    one, two, whole = (draw(y, model=block, fold=fold) for fold in (1, 2, None))
    assert named(one, "layer") == Counter([*outer, "attention"])
    assert named(one, "operation") == {"Add": 2, "GELU": 1}
    assert ("layer", "attention MultiHeadAttention 288 parameters") in nodes(one)
    assert named(two, "layer") == Counter(outer + inner) and not named(two, "parameter")
    assert [words(frame) for frame in groups(two, "cluster")] == ["attention: MultiHeadAttention"]
    assert named(whole, "parameter") == {"W": 6, "b": 6, "gain": 2, "bias": 2}
    assert len(groups(whole, "cluster")) == 9


@needs_dot
@pytest.mark.parametrize("wrap", [Variable, np.asarray])
def test_each_call_of_a_layer_is_a_box_and_a_penalty_is_none(wrap):
    model = Sequential(L.LSTM(3), F.relu, MLP((2, 1)))
    ys = [model(wrap(np.random.randn(7, 2))) for _ in range(3)]
    drawing = draw([*ys, model.l2.l0.W**2], model=model, fold=1)
    assert named(drawing, "layer") == {"l0": 3, "l2": 3}
    assert named(drawing, "operation") == {"ReLU": 3, "Pow": 1}
    assert named(drawing, "parameter") == {"l2/l0/W": 1}
    assert [text.startswith("(7, 2)") for _, text in nodes(drawing)].count(True) == 3


@needs_dot
def test_a_box_leaves_out_what_made_a_keyword_argument_and_sums_up_its_gradients():
    model = Sequential(L.MultiHeadAttention(2, 1), L.BatchNorm())
    x = Variable(np.random.randn(4, 3, 2))
    y = model.l1(model.l0(x, memory=F.sin(Variable(np.ones((4, 3, 2))))))
    model.l1.gamma.grad, model.l1.beta.grad = Variable([3.0, 0, 0]), Variable([0, 4.0, 0])
    drawing = draw(y, model=model, fold=1)
    assert named(drawing, "operation") == {"Sin": 1}
    assert ("layer", "l1 BatchNorm 12 parameters grad norm 5") in nodes(drawing)


@needs_dot
def test_a_large_graph_is_folded_as_far_as_it_takes():
    model = Sequential(*(MLP([5] * 6) for _ in range(3)))
    y = model(np.ones((1, 5)))
    assert named(draw(y, model=model, max_nodes=80), "layer").total() == 18
    assert named(draw(y, model=model, max_nodes=20), "layer") == {"l0": 1, "l1": 1, "l2": 1}
    with pytest.raises(ValueError, match="Leave out fold"):
        draw(y, model=model, fold=2, max_nodes=20)
    model(np.ones((1, 5)))
    with pytest.raises(ValueError, match="before the model is called again"):
        draw(y, model=model, max_nodes=20)


def test_a_huge_graph_is_refused_with_advice():
    y = Variable(1.0)
    for _ in range(5000):
        y = -y
    with pytest.raises(ValueError, match=r"10,001 nodes.*model=model.*max_nodes"):
        draw(y)


def test_bad_arguments():
    for y in (np.ones(2), [], MLP([1])):
        with pytest.raises(TypeError, match=r"Give a dezero\.Variable"):
            draw(y)
    with pytest.raises(TypeError, match="Give the Layer"):
        draw(neuron(), model=F.sin)
    for options in ({"fold": 1}, {"fold": 0, "model": MLP([1])}):
        with pytest.raises(ValueError, match="needs a model, and a depth"):
            draw(neuron(), **options)

import sys
from types import SimpleNamespace

import numpy as np
import pytest

import dezero
import dezero.functions as F
from dezero import Variable
from dezero.models import MLP
from dezero.utils import _dot_func, _dot_var, get_dot_graph, plot_dot_graph
from tests.debug.pictures import AWKWARD_NAMES, needs_dot, texts


def test_the_lines_are_the_books():
    x, bare = Variable(np.zeros((2, 3)), name="x"), Variable(np.zeros((2, 3)))
    line = '{} [label="{}", color=orange, style=filled]\n'.format
    assert _dot_var(x) == line(id(x), "x")
    assert _dot_var(bare) == line(id(bare), "")
    assert _dot_var(x, verbose=True) == line(id(x), "x: (2, 3) float64")
    assert _dot_var(bare, verbose=True) == line(id(bare), "(2, 3) float64")
    y = x + bare
    f = id(y.creator)
    assert _dot_func(y.creator) == (
        f'{f} [label="Add", color=lightblue, style=filled, shape=box]\n'
        f"{id(x)} -> {f}\n{id(bare)} -> {f}\n{f} -> {id(y)}\n"
    )
    assert get_dot_graph(x, verbose=False) == "digraph g {\n" + _dot_var(x) + "}"


@needs_dot
@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_a_name_stays_text(name, tmp_path):
    plot_dot_graph(-Variable(1.0, name), verbose=False, to_file=tmp_path / "g.svg")
    assert sorted(texts((tmp_path / "g.svg").read_bytes())) == sorted([*name.split("\n"), "Neg"])


@needs_dot
def test_control_characters_and_names_that_are_no_strings(tmp_path):
    plot_dot_graph(Variable(1.0, "a\0\ud800") + Variable(1.0, 7), False, tmp_path / "g.svg")
    assert set(texts((tmp_path / "g.svg").read_bytes())) == {r"a\x00\ud800", "7", "Add"}


@needs_dot
def test_a_leaf_a_dropped_output_and_a_deep_graph(tmp_path):
    def drawn(y):
        plot_dot_graph(y, verbose=False, to_file=tmp_path / "a b; c.svg")
        return sorted(texts((tmp_path / "a b; c.svg").read_bytes()))

    x = y = Variable(np.ones(2), "x")
    assert drawn(x) == ["x"]
    assert drawn(F.split(x, 2)[1]) == ["Split", "x"]
    for _ in range(1500):
        y = -y
    assert drawn(y).count("Neg") == 1500


@needs_dot
def test_a_high_derivative_is_drawn_whole(tmp_path):
    x = Variable(np.array(1.0))
    y = F.tanh(x)
    for _ in range(7):
        (y,) = dezero.grad(y, x, create_graph=True)
    plot_dot_graph(y, to_file=tmp_path / "g.svg")
    assert len(texts((tmp_path / "g.svg").read_bytes())) == get_dot_graph(y).count("label=")


@needs_dot
@pytest.mark.parametrize(
    ("suffix", "start"), [("png", b"\x89PNG"), ("PDF", b"%PDF"), ("dot", b"digraph")]
)
def test_a_model_plots_in_the_format_of_the_suffix(suffix, start, tmp_path):
    MLP((3, 2)).plot(np.ones((1, 4)), to_file=str(tmp_path / f"model.{suffix}"))
    assert (tmp_path / f"model.{suffix}").read_bytes().startswith(start)


def test_a_model_plots_all_its_outputs_even_under_no_grad(tmp_path):
    class Two(dezero.Model):
        def __call__(self, x):
            return F.sin(x), F.cos(x)

    with dezero.no_grad():
        Two().plot(Variable(1.0), to_file=tmp_path / "model.dot")
    assert (tmp_path / "model.dot").read_text().count("lightblue") == 2


@needs_dot
def test_an_image_comes_back_only_with_ipython(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "IPython.display", None)
    assert plot_dot_graph(Variable(1.0), to_file=tmp_path / "g.png") is None
    monkeypatch.setitem(sys.modules, "IPython.display", SimpleNamespace(Image=dict))
    shown = plot_dot_graph(Variable(1.0), to_file=tmp_path / "g.png")
    assert shown == {"data": (tmp_path / "g.png").read_bytes()}


def test_a_missing_dot_is_reported_and_the_old_file_stays(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    (tmp_path / "g.png").write_text("old")
    with pytest.raises(RuntimeError, match=r"`dot`.*install graphviz.*\.\[draw\]"):
        plot_dot_graph(Variable(1.0), to_file=tmp_path / "g.png")
    assert (tmp_path / "g.png").read_text() == "old"


def test_bad_arguments(tmp_path):
    for name in ("graph", "graph.docx"):
        with pytest.raises(ValueError, match=r"\.svg"):
            plot_dot_graph(Variable(1.0), to_file=tmp_path / name)
    with pytest.raises(TypeError, match="Give a Variable"):
        get_dot_graph(np.ones(2))

"""What the tests of pictures share."""

import shutil
from xml.etree import ElementTree

import pytest

import dezero.functions as F
from dezero import Parameter, Variable

needs_dot = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz's dot is not installed")

AWKWARD_NAMES = [
    'say "hi"',
    "back\\slash\\",
    r"\N \G \n \l \\",
    "<b>bold</b>",
    "<x>",
    "a -> b; }",
    "&amp; &#65; & ]]>",
    "{a|b}",
    "two\nlines",
    "</script><!--",
    "$title θ₁ 重み",
]


def texts(svg):
    """The lines of text in an SVG picture. Graphviz writes some spaces as unbreakable ones."""
    found = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    return [text.text.replace("\xa0", " ") for text in found if text.text]


def neuron():
    """tanh(2 * -3 + 0 * 1 + b), with b such that the result is the root of a half."""
    x1, x2 = Variable(2.0, "x1"), Variable(0.0, "x2")
    w1, w2, b = Parameter(-3.0, "w1"), Parameter(1.0, "w2"), Parameter(6.8813735870195432, "b")
    y = F.tanh(x1 * w1 + x2 * w2 + b)
    y.name = "y"
    return y

"""What the tests of pictures share."""

import shutil
from xml.etree import ElementTree

import pytest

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

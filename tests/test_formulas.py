"""A displayed formula is cut into parts that can wrap, and nothing in it is lost."""

import re

import pytest

convert = pytest.importorskip("latex2mathml.converter", reason="needs the extra `docs`").convert


@pytest.mark.parametrize(
    ("latex", "parts"),
    [
        (r"y = -a + (b + c)^2 - \frac{d + e}{f}", ["y", "=−a", "+(b+c)2", "−d+ef"]),
        (r"a < b, \qquad f(c) = d \, e", ["a&lt;b,", "f(c)", "=de"]),
    ],
)
def test_parts(latex, parts):
    from tools.formulas import in_parts

    found = re.findall(r"<math.*?</math>", in_parts(convert(latex, display="block")))
    assert [re.sub(r"<.*?>", "", part) for part in found] == parts

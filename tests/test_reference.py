"""The subjects of the API reference cover every public name, and their examples run."""

import re
from collections import Counter

import pytest

from tools.site.reference import listed, public_objects, signature, subjects


def test_every_public_name_is_in_exactly_one_subject():
    objects = public_objects()
    counts = Counter(objects[name] for text in subjects().values() for name in listed(text))
    wrong = {name: counts[value] for name, value in objects.items() if counts[value] != 1}
    assert wrong == {}, "List each of these once in tools/site/reference.md."


def test_signatures_read_as_python():
    class Example:
        def __init__(self, x: int, /, f=re.sub, *more, dtype: type = float): ...

    assert signature(Example) == "(x, /, f=sub, *more, dtype=float)"
    for value in public_objects().values():
        compile(f"def f{signature(value) or '()'}: ...", value.__name__, "exec")


@pytest.mark.parametrize("title", subjects())
def test_each_subject_has_examples_that_run(title, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"(?ms)^```python\n(.*?)^```$", subjects()[title])
    assert examples
    for example in examples:
        exec(compile(example, title, "exec"), {"__name__": "example"})

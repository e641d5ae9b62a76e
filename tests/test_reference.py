"""The subjects of the API reference cover every public name, and their examples run."""

import re
from collections import Counter

import pytest

from tools.site.reference import listed, public_objects, subjects


def test_every_public_name_is_in_exactly_one_subject():
    objects = public_objects()
    counts = Counter(objects[name] for text in subjects().values() for name in listed(text))
    wrong = {name: counts[value] for name, value in objects.items() if counts[value] != 1}
    assert wrong == {}, "List each of these once in tools/site/reference.md."


@pytest.mark.parametrize("title", subjects())
def test_each_subject_has_examples_that_run(title, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = re.findall(r"(?ms)^```python\n(.*?)^```$", subjects()[title])
    assert examples
    for example in examples:
        exec(compile(example, title, "exec"), {"__name__": "example"})

"""The glossary, and the map from the book's steps."""

import pkgutil
import re
import warnings

import pytest

from tests.course import STEPS
from tests.test_docs import broken_links

GLOSSARY, MAP = STEPS / "glossary.md", STEPS / "book-map.md"
SHORT = {"F": "dezero.functions", "L": "dezero.layers"}


@pytest.mark.parametrize("page", [GLOSSARY, MAP], ids=lambda page: page.name)
def test_links_resolve(page):
    assert list(broken_links(page)) == []


@pytest.mark.parametrize("library", ["dezero", "F", "L", "torch", "jax"])
def test_the_glossarys_names_exist(library):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # what another library says at import is not our subject
        module = pytest.importorskip(SHORT.get(library, library)).__name__
        names = re.findall(rf"`{library}(\.[\w.]+)`", GLOSSARY.read_text("utf-8"))
        assert len(names) > 5
        for name in names:
            pkgutil.resolve_name(module + name)


def test_the_map_has_each_of_the_60_steps_once():
    ranges = re.findall(r"(?m)^\| (\d+)(?:–(\d+))? \|", MAP.read_text("utf-8"))
    steps = [n for first, last in ranges for n in range(int(first), int(last or first) + 1)]
    assert steps == list(range(1, 61))


def test_a_link_of_the_map_shows_its_chapters_number():
    links = re.findall(r"\[(\d+)\]\(step(\d\d)_", MAP.read_text("utf-8"))
    assert links and all(int(shown) == int(chapter) for shown, chapter in links)

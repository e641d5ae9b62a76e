import ast
import re

import pytest
from checker.catalog import exercises, matching

from tests.course import STEPS
from tests.course.running import run_plainly

CHAPTERS = sorted(STEPS.glob("step[0-9][0-9]_*.py"))
each_chapter = pytest.mark.parametrize("chapter", CHAPTERS, ids=lambda path: path.stem)


@each_chapter
@pytest.mark.slow
def test_a_chapter_runs_with_the_default_dependencies(chapter, tmp_path):
    assert run_plainly(chapter, tmp_path)
    assert {path.name for path in tmp_path.iterdir()} <= {"out"}


@each_chapter
def test_a_chapter_has_a_title_and_asserts_its_claim(chapter):
    text = chapter.read_text("utf-8")
    assert text.startswith(f"# %% [markdown]\n# # {int(chapter.name[4:6])}. ")
    nodes = list(ast.walk(ast.parse(text)))
    assert any(
        isinstance(node, ast.Assert) or getattr(node, "attr", "").startswith("assert_")
        for node in nodes
    )
    assert "__file__" not in {getattr(node, "id", None) for node in nodes}  # a notebook has none


@each_chapter
def test_a_chapter_is_in_the_contents_and_names_its_exercises(chapter):
    text = chapter.read_text("utf-8")
    question = text.splitlines()[1].partition(". ")[2]
    assert f"[{question}]({chapter.name})" in (STEPS / "README.md").read_text("utf-8")
    own = {exercise.name for exercise in matching(chapter.name[4:6])}
    assert own <= set(re.findall(r"ex\d\d_\w+", text)) <= {e.name for e in exercises()}

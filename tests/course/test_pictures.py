import html
import re
import shutil

import pytest
from PIL import Image

from tests.course import STEPS
from tests.course.running import run_plainly

SCRIPT = """
import matplotlib.pyplot as plt
from pictures import show, show_steps
import dezero

figure, axes = plt.subplots()
show(figure, "plot")
show(dezero.draw(dezero.Variable(2.0, "x") * 3), "graph")
show_steps(dezero.draw(dezero.Variable(2.0, "x") * 3), "backward")
assert not plt.get_fignums()
"""
needs_graphviz = pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz's dot program")


def run(code, folder, **options):
    (folder / "steps").mkdir()
    shutil.copy(STEPS / "pictures.py", folder / "steps")
    (folder / "steps" / "chapter.py").write_text(code)
    return run_plainly(folder / "steps" / "chapter.py", folder, **options)


@needs_graphviz
def test_pictures_go_into_out(tmp_path):
    printed = run(SCRIPT, tmp_path, graphviz=True)
    for name in ("plot.png", "graph.png"):
        assert name in printed
        with Image.open(tmp_path / "out" / name) as image:
            assert min(image.size) > 50
    assert "backward.html" in printed
    assert "local derivative" in (tmp_path / "out" / "backward.html").read_text("utf-8")


def test_without_graphviz_a_drawing_is_saved_as_text(tmp_path):
    printed = run(SCRIPT, tmp_path)
    assert "install graphviz" in printed and "graph.dot" in printed
    assert (tmp_path / "out" / "graph.dot").read_text().startswith("digraph")
    assert "backward.dot" in printed and not (tmp_path / "out" / "backward.html").exists()


@needs_graphviz
def test_show_steps_does_not_hide_a_missing_graph(tmp_path):
    code = SCRIPT + "with dezero.no_grad(): y = dezero.Variable(2.0) * 3\n"
    with pytest.raises(AssertionError, match="no_grad"):
        run(code + "show_steps(dezero.draw(y), 'y')", tmp_path, graphviz=True)


@needs_graphviz
def test_a_notebook_gets_the_backward_pass_as_one_iframe(tmp_path):
    nbclient = pytest.importorskip("nbclient")
    from nbformat.v4 import new_code_cell, new_notebook

    paths = [str(STEPS), str(STEPS.parent)]
    code = f"import sys; sys.path[:0] = {paths!r}\nimport dezero, pictures\n"
    code += """pictures.show_steps(dezero.draw(dezero.Variable(2.0, '"x" & y') * 3), "steps")"""
    notebook = new_notebook(cells=[new_code_cell(code)])
    nbclient.execute(notebook, cwd=tmp_path)
    (output,) = notebook.cells[0].outputs
    assert list(output.data) == ["text/html"]
    frame = re.fullmatch(r'<iframe srcdoc="([^"<>]*)" [^<>]*></iframe>', output.data["text/html"])
    page = html.unescape(frame[1])
    assert page.startswith("<!doctype html>") and page.endswith("</html>\n")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        ("import scipy", "No module named 'scipy'"),
        ("import warnings; warnings.warn('careful')", "UserWarning: careful"),
        ("import sys; sys.audit('socket.connect', None, None)", "must run offline"),
    ],
)
def test_the_conditions_that_chapters_run_under_are_enforced(tmp_path, code, complaint):
    with pytest.raises(AssertionError, match=complaint):
        run(code, tmp_path)


def test_a_chapter_runs_as_a_notebook_with_its_picture_inline(tmp_path):
    pytest.importorskip("nbclient")
    from tools.notebooks import execute, write_notebook

    chapter = STEPS / "step01_nudging.py"
    path = write_notebook(chapter, tmp_path)
    cells = execute(path).cells
    assert cells[0].cell_type == "markdown"
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    pictures = [output for output in outputs if "image/png" in output.get("data", {})]
    assert len(pictures) == chapter.read_text("utf-8").count("\nshow(") > 0
    assert not (tmp_path / "out").exists()

    path.write_text("the reader's work")
    assert write_notebook(chapter, tmp_path).read_text() == "the reader's work"

"""The exercises inside the notebooks, run in a real kernel."""

import html
import re

import pytest
from checker.catalog import docstring, exercises, fingerprint, matching
from checker.cells import answer_in, starting_cell

from tests.course import STEPS

pytest.importorskip("nbclient")
pytest.importorskip("jupytext")

import nbformat
from markdown_it import MarkdownIt

from tools.notebooks import as_markdown, execute, write_notebook

CHAPTER = STEPS / "step01_nudging.py"
(FIRST,) = matching("1a")
RIGHT = FIRST.solution.read_text("utf-8").split('"""', 2)[2].strip()
TOP = FIRST.file.read_text("utf-8").partition("check_when_run(__name__)")
TOP = TOP[0] + TOP[1] + "\n"  # the file, as far as the reader's code

each_exercise = pytest.mark.parametrize("exercise", exercises(), ids=lambda e: e.name)


def printed(cell):
    return "".join(output.get("text", "") for output in cell.outputs)


def run_cells(folder, cells):
    """What each cell prints, in a new notebook beside chapter 1's. Cells may raise if `!` leads."""
    path = write_notebook(CHAPTER, folder).with_name("mine.ipynb")
    notebook = nbformat.v4.new_notebook()
    for source in cells.values():
        tags = ["raises-exception"] * source.startswith("!")
        notebook.cells.append(
            nbformat.v4.new_code_cell(source.removeprefix("!"), metadata={"tags": tags})
        )
    nbformat.write(notebook, path)
    return dict(zip(cells, map(printed, execute(path).cells)))


@pytest.fixture(scope="module")
def shown(tmp_path_factory):
    return run_cells(
        tmp_path_factory.mktemp("a folder"),
        {
            "start": "%load_ext checker\nkept = 6 * 7",
            "wrong": "%%exercise 1a\n\ndef one_sided_error(x, h):\n    return 3 * x * h",
            "raises": "\n\n%%exercise 1a\n\ndef one_sided_error(x, h):\n    return kept",
            "syntax": "%%exercise 1a\nx = 1\ndef f(:",
            "endless": "%%exercise 1a seconds=1\nprint('begun')\nwhile True: pass",
            "crash": "%%exercise 1a\nimport os\nos._exit(1)",
            "right": f"%%exercise 1a\n{RIGHT}",
            "kernel": "print(kept)",
            "hint": "%hint 1a",
            "last hint": f"%hint 1a {len(FIRST.hints)}",
            "solution": "%solution 1a",
            "unknown": "!%%exercise 99z\nx = 1",
            "no time": "!%%exercise 1a seconds=0\nx = 1",
        },
    )


@pytest.mark.parametrize(
    ("cell", "words"),
    [
        ("wrong", ["FAILED  one_sided_error", "Line 3:\n    def one_sided_error", "%hint 1a"]),
        ("raises", ["Line 6:\n    return kept", "names from other cells"]),
        ("syntax", ["Line 3:\n    def f(:", "cannot read this line"]),
        ("endless", ["| begun", "Line 3:\n    while True", "still running", "seconds=100"]),
        ("crash", ["Python itself stopped"]),
        ("right", ["Passed", "%solution 1a"]),
        ("kernel", ["42"]),
        ("hint", ["Hint 1 of", FIRST.hints[0][:40], "%hint 1a 2"]),
        ("last hint", [FIRST.hints[-1][:40], "%solution 1a"]),
        ("solution", [RIGHT]),
        ("unknown", ["'99z' is not an exercise"]),
        ("no time", ["seconds=60"]),
    ],
)
def test_what_a_cell_shows(shown, cell, words):
    assert [word for word in words if word not in shown[cell]] == [], shown[cell]
    assert "--" not in shown[cell] and ".py" not in shown[cell]


def test_an_untouched_notebook_runs_after_its_folder_is_moved(tmp_path):
    if not all(e.is_untouched(e.file) for e in matching("1")):
        pytest.skip("chapter 1's exercises have been worked on")
    name = write_notebook(CHAPTER, tmp_path / "first").name
    cells = execute((tmp_path / "first").rename(tmp_path / "second") / name).cells
    answers = [i for i, cell in enumerate(cells) if cell.source.startswith("%%exercise")]
    assert len(answers) == len(matching("1")) >= 2
    for i, exercise in zip(answers, matching("1")):
        assert cells[i - 1].source.startswith(f"### {exercise.label} (")
        assert "not changed the code yet" in printed(cells[i])


def test_a_whole_file_can_be_pasted_or_run(tmp_path):
    (tmp_path / "ex01_a_wrong.py").write_text(TOP + "one_sided_error = 1", "utf-8")
    (tmp_path / "ex01_a_right.py").write_text(TOP + RIGHT, "utf-8")
    shown = run_cells(
        tmp_path,
        {
            "wrong": "\n" + TOP + "def one_sided_error(x, h):\n    return 0",
            "right": TOP + RIGHT,
            "crash": "!" + TOP + "import os\nos._exit(1)",
            "below the magic": "%%exercise 1a\n" + TOP + RIGHT,
            "no task": "!from checker import check_when_run\ncheck_when_run(__name__)",
            "run wrong": "%run ex01_a_wrong.py",
            "run right": "%run ex01_a_right.py",
            "run hint": "%run exercises/ex01_a_truncation.py --hint",
            "run in place": "%run -i ex01_a_right.py",
            "after running": TOP + RIGHT,
        },
    )
    assert f"Line {len(TOP.splitlines()) + 2}:\n    def one_sided_error" in shown["wrong"]
    for cell in "right", "below the magic", "run right", "run in place", "after running":
        assert "Passed" in shown[cell]
    assert "was not run" in shown["crash"] and "%%exercise 3a" in shown["no task"]
    assert "should be a function" in shown["run wrong"] and "Hint 1" in shown["run hint"]


@each_exercise
def test_a_starting_cell_has_the_code_of_its_file(exercise, tmp_path):
    label, code = answer_in(starting_cell(exercise))
    (tmp_path / "cell.py").write_text(code, "utf-8")
    assert label == exercise.label and "check_when_run" not in code
    assert fingerprint(tmp_path / "cell.py") == fingerprint(exercise.file)


@each_exercise
def test_markdown_shows_every_symbol_of_a_task(exercise):
    task = docstring(exercise.file)
    text = html.unescape(re.sub(r"<.*?>", "", MarkdownIt().render(as_markdown(task))))
    assert text.replace("`", "").split() == task.replace("`", "").split()


def test_a_bare_notebook_has_the_data_and_no_exercises(tmp_path):
    cells = nbformat.read(write_notebook(CHAPTER, tmp_path, with_exercises=False), 4).cells
    assert len(cells) == len(re.findall(r"(?m)^# %%", CHAPTER.read_text("utf-8")))
    assert (tmp_path / "data" / "penguins.csv").is_file()
    assert not (tmp_path / "exercises").exists()


def test_links_work_from_the_notebooks_folder(tmp_path):
    chapter = tmp_path / "step01_links.py"
    chapter.write_text("# %% [markdown]\n# [a](step02_b.py), [b](guide.md#top)\n")
    (tmp_path / "guide.md").touch()
    cells = nbformat.read(write_notebook(chapter, tmp_path / "out"), 4).cells
    assert cells[0].source == "[a](step02_b.ipynb), [b](../guide.md#top)"


def test_a_readers_work_is_never_overwritten(tmp_path):
    files = [write_notebook(CHAPTER, tmp_path), tmp_path / "exercises" / FIRST.file.name]
    for file in files:
        file.write_text("my work")
    write_notebook(CHAPTER, tmp_path)
    assert [file.read_text() for file in files] == ["my work"] * 2

"""Turn the chapters into notebooks that hold their exercises, in out/notebooks."""

import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import jupytext
from nbformat.v4 import new_code_cell, new_markdown_cell

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "steps" / "exercises"))

from checker.catalog import HOME, Exercise, docstring, matching
from checker.cells import starting_cell

ROOT = Path(__file__).resolve().parent.parent
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
NO_CACHES = shutil.ignore_patterns("__pycache__")

INSTRUCTIONS = """\
## Your answers

Run the next cell once. Then write each answer in its cell, below the line `%%exercise`, and run the
cell to check it. The cell is checked alone, so it cannot use names from other cells. To see a
value, `print` it. For a hint, run `%hint {label}` in a new cell."""

FORWARDER = '''\
"""Lets the notebooks in this folder import the package exercises/checker."""

import importlib
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).with_name("exercises")))
del sys.modules["checker"]
importlib.import_module("checker")  # the package replaces this module
'''


def chapters() -> list[Path]:
    return sorted(ROOT.glob("steps/step[0-9][0-9]_*.py"))


def write_notebook(chapter: Path, folder: Path, with_exercises: bool = True) -> Path:
    """Write a chapter's notebook, unless there is one already: it may hold a reader's work.

    What the notebook imports is copied beside it, so the folder can be moved. Without exercises,
    the notebook has exactly the chapter's cells.
    """
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "steps" / "pictures.py", folder)
    shutil.copytree(ROOT / "steps" / "data", folder / "data", ignore=NO_CACHES, dirs_exist_ok=True)
    exercises = matching(chapter.name[4:6]) if with_exercises else []
    if with_exercises:
        _copy_checker(exercises, folder)
    path = folder / f"{chapter.stem}.ipynb"
    if not path.exists():
        save_notebook(chapter, exercises, path)
    elif path.stat().st_mtime < chapter.stat().st_mtime:
        print(f"Kept {path}, which is older than its chapter. Rename it to get a new one.")
    return path


def save_notebook(chapter: Path, exercises: list[Exercise], path: Path) -> None:
    notebook = jupytext.read(chapter, fmt="py:percent")
    notebook.metadata = {"kernelspec": KERNEL}
    if exercises:
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                cell.source = _relinked(cell.source, chapter.parent, path.parent)
        notebook.cells += [
            new_markdown_cell(INSTRUCTIONS.format(label=exercises[0].label)),
            new_code_cell("%load_ext checker"),
        ]
        path.with_name("checker.py").write_text(FORWARDER, "utf-8")
    for exercise in exercises:
        notebook.cells += [
            new_markdown_cell(f"### {as_markdown(docstring(exercise.file))}"),
            new_code_cell(starting_cell(exercise)),
        ]
    jupytext.write(notebook, path)


def as_markdown(task: str) -> str:
    """A task with its symbols escaped, so that the `**` of two powers do not make bold text."""
    # Code in backticks and indented blocks are shown literally. They get the odd indices.
    parts = re.split(r"(`[^`]*`|(?<=\n\n)(?: {4}.*\n*)+)", task)
    # A line of a formula that begins with a sign would become a list.
    parts[::2] = [re.sub(r"[\\*_<>$~\[]|(?<=\n)[-+#]", r"\\\g<0>", part) for part in parts[::2]]
    return "".join(parts)


def _copy_checker(exercises: list[Exercise], folder: Path) -> None:
    home = folder / "exercises"
    shutil.copytree(HOME / "checker", home / "checker", ignore=NO_CACHES, dirs_exist_ok=True)
    for exercise in exercises:
        copy = Exercise(exercise.name, home)
        for source, target in (exercise.check, copy.check), (exercise.solution, copy.solution):
            if source.is_file():
                target.parent.mkdir(exist_ok=True)
                shutil.copy(source, target)
        if not copy.file.exists():  # the reader may edit this one, and `%run` it
            shutil.copy(exercise.file, copy.file)


def _relinked(text: str, source: Path, folder: Path) -> str:
    """Markdown that was written for the folder `source`, with links that work from `folder`."""

    def moved(link: re.Match[str]) -> str:
        if re.fullmatch(r"step\d\d_\w+\.py", link[0]):
            return link[0].removesuffix(".py") + ".ipynb"
        if not (source / link[0]).exists():
            return link[0]
        return Path(os.path.relpath(source / link[0], folder)).as_posix()

    return re.sub(r"(?<=\]\()[\w./-]+(?=[)#])", moved, text)


def execute(path: Path) -> Any:
    """A notebook with its outputs, run in its own folder. An error in a cell is raised."""
    import nbclient
    from traitlets.config import Config

    with tempfile.TemporaryDirectory() as folder:
        # Sockets in a private folder keep the kernel off the network. Windows has none.
        private = {"transport": "ipc", "ip": f"{folder}/kernel"} if os.name == "posix" else {}
        config = Config({"KernelManager": private})
        return nbclient.execute(jupytext.read(path), str(path.parent), timeout=600, config=config)


if __name__ == "__main__":
    for chapter in chapters():
        write_notebook(chapter, ROOT / "out" / "notebooks")
    print(f"The {len(chapters())} notebooks are in out/notebooks.")

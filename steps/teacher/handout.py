"""Make a copy of the course for students, without solutions and without the build reference."""

import argparse
import importlib.util
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "exercises"))

from checker.catalog import HOME, Exercise, exercises, matching

STEPS = HOME.parent
# A list of what goes in, so that a teacher's own notes and answers stay out.
CONTENTS = [
    "step[0-9][0-9]_*.py",
    "pictures.py",
    "glossary.md",
    "book-map.md",
    "data/*.*",
    "exercises/check.py",
    "exercises/checker/*.py",
    "exercises/checks/*.py",
    "build/README.md",
    "build/track.py",
    "build/buildtrack/*.py",
    "build/checks/*.py",
    "build/lessons/*.*",
    "build/milestones/*.py",
]
LINK = re.compile(r"(?<![\w\]])!?\[([^\[\]]+)\]\(([\w./-]+)(?:#[\w-]*)?\)")

README = """\
# The course

You need Python with dezero installed. Run every command in the folder that contains `steps`.

| Command | What it does |
|---|---|
| `python steps/step01_nudging.py` | runs a chapter. Read the file beside what it prints |
| `python steps/exercises/check.py 1a` | shows the task of an exercise, or checks your answer |
| `python steps/exercises/check.py 1a --hint` | gives a hint |
| `python steps/exercises/check.py` | shows which exercises pass |

Write each answer in its file in `steps/exercises/`, and keep the file's name. In the
[build track](build/README.md) you write a framework of your own. The [glossary](glossary.md)
explains the terms.

"""


class Refused(Exception):
    """The handout cannot be made. The message says why."""


def write_handout(folder: Path, with_notebooks: bool = False) -> None:
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refused(f"{folder} exists already, and was not changed. Name a new or empty folder.")
    with TemporaryDirectory() as scratch:  # a failure must not leave half of a handout
        steps = Path(scratch, "steps")
        for source in (path for pattern in CONTENTS for path in STEPS.glob(pattern)):
            copy = steps / source.relative_to(STEPS)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, copy)
        for exercise in exercises():
            _write_untouched(exercise, steps / "exercises" / exercise.file.name)
        contents = re.search(r"(?ms)^## Contents$.*?(?=^## |\Z)", _text(STEPS / "README.md"))
        (steps / "README.md").write_text(README + contents[0], "utf-8")
        for page in [*steps.rglob("*.md"), *steps.glob("step*.py")]:
            _remove_broken_links(page)
        if with_notebooks:
            _write_notebooks(steps)
        shutil.copytree(steps, folder / "steps")
        shutil.copyfile(STEPS.parent / "LICENSE", folder / "LICENSE")


def _write_untouched(exercise: Exercise, copy: Path) -> None:
    """Write the newest committed version that has the starting code, or else the present file.

    Git comes first because the seal ignores comments, and a comment can contain an answer.
    """
    name = exercise.file.name
    for commit in _git("log", "--format=%H", "--", name).decode().split():
        copy.write_bytes(_git("show", f"{commit}:./{name}"))
        if exercise.is_untouched(copy):
            if not exercise.file.is_file() or _text(copy) != _text(exercise.file):
                print(f"Took {name} from Git, without your changes.")
            return
    if not exercise.is_untouched(exercise.file):
        raise Refused(
            f"{exercise.file} has been changed, and Git does not have its starting code. Make the "
            "handout from a fresh copy of the course. If you changed the exercise itself, run: "
            f"python -m tools.seal {exercise.label}"
        )
    shutil.copyfile(exercise.file, copy)


def _git(*arguments: str) -> bytes:
    """What a Git command prints. That is nothing if the course was downloaded as an archive."""
    if not shutil.which("git"):
        return b""
    return subprocess.run(["git", *arguments], cwd=HOME, capture_output=True).stdout


def _remove_broken_links(page: Path) -> None:
    """Keep only the text of a link to something that the handout does not have."""

    def checked(link: re.Match[str]) -> str:
        return link[0] if (page.parent / link[2]).exists() else link[1]

    page.write_text(LINK.sub(checked, _text(page)), "utf-8")


def _write_notebooks(steps: Path) -> None:
    if not importlib.util.find_spec("jupytext"):
        raise Refused("--notebooks needs Jupytext. Run: pip install jupytext")
    sys.path.insert(0, str(STEPS.parent))
    from tools.notebooks import save_notebook

    for chapter in steps.glob("step*.py"):
        chosen = matching(chapter.name[4:6], steps / "exercises")
        save_notebook(chapter, chosen, chapter.with_suffix(".ipynb"))


def _text(path: Path) -> str:
    return path.read_text("utf-8", "replace")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new or empty folder")
    parser.add_argument("--notebooks", action="store_true", help="add a notebook of each chapter")
    options = parser.parse_args()
    try:
        write_handout(options.folder, options.notebooks)
    except (Refused, OSError) as error:
        sys.exit(str(error))
    print(f"The handout is in {options.folder}. Students begin with steps/README.md.")

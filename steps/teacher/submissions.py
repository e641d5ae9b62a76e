"""Finds the answers and the build track's packages among one student's files."""

import json
import os
import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from buildtrack.catalog import PACKAGE
from checker.catalog import matching
from checker.cells import answer_in

# Also finds "smith_ex03_a_by_hand (1).py", as a learning platform may rename a file.
EXERCISE_FILE = re.compile(r"(?:^|(?<![a-z])ex)0*(\d+)_?([a-z])(?![a-z\d])")
COURSE_FOLDERS = {"checker", "checks", "solutions"}
ARCHIVES = {".zip", ".gz", ".tgz", ".tar", ".7z", ".rar"}


@dataclass(frozen=True)
class Answer:
    source: str  # as in "ex03_a_by_hand.py" or "step03_reverse_mode.ipynb, cell 20"
    code: bytes


@dataclass
class Submission:
    folder: Path
    answers: dict[str, list[Answer]] = field(default_factory=lambda: defaultdict(list))  # by label
    packages: list[Path] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)  # for the teacher to look at

    def name_of(self, path: Path) -> str:
        return path.relative_to(self.folder).as_posix()


def is_hidden(name: str) -> bool:
    return name.startswith(".") or name in {"__MACOSX", "__pycache__"}


def read_submission(folder: Path) -> Submission:
    """Everything that can be marked in a folder, at any depth. This runs none of its code."""
    submission = Submission(folder)

    def unreadable(error: OSError) -> None:
        name = submission.name_of(Path(error.filename))
        submission.notes.append(f"Cannot read {name}: {error.strerror}.")

    for parent, folders, files in os.walk(folder, onerror=unreadable):
        # A student may return the whole course. Its checks and solutions are not their answers.
        ours = COURSE_FOLDERS if {"checker", "checks"} & set(folders) else set()
        folders[:] = sorted(name for name in folders if not is_hidden(name) and name not in ours)
        if "pyvenv.cfg" in files:
            folders.clear()
            continue
        if PACKAGE in folders:
            _add_package(Path(parent, PACKAGE), submission)
            folders[:] = [name for name in folders if name not in (PACKAGE, "saved")]
        for name in sorted(name for name in files if not is_hidden(name)):
            try:
                _read_file(Path(parent, name), submission)
            except OSError as error:
                unreadable(error)
    return submission


def _add_package(package: Path, submission: Submission) -> None:
    name = submission.name_of(package)
    if not os.path.isfile(package / "__init__.py"):
        submission.notes.append(f"Ignored {name}: it has no readable __init__.py.")
        return
    submission.packages.append(package)
    if package.with_name("saved").is_dir():  # the track keeps replaced packages there
        submission.notes.append(f"The student has run use-reference on {name}.")


def _read_file(path: Path, submission: Submission) -> None:
    name, suffix = submission.name_of(path), path.suffix.lower()
    found = EXERCISE_FILE.search(path.stem.lower())
    if not path.is_file():
        submission.notes.append(f"Ignored {name}: it is a broken link, or not a regular file.")
    elif suffix == ".ipynb":
        _read_notebook(path, submission)
    elif suffix == ".py" and found:
        submission.answers[found[1] + found[2]].append(Answer(name, path.read_bytes()))
    elif suffix == ".py" and (renamed := answer_in(path.read_text("utf-8-sig", "replace"))):
        submission.answers[renamed[0]].append(Answer(name, path.read_bytes()))
    elif suffix in ARCHIVES:
        submission.notes.append(f"Ignored {name}: unpack it first.")
    elif found and found[0].startswith("ex"):
        submission.notes.append(f"Ignored {name}: an answer must be a .py or .ipynb file.")


def _read_notebook(path: Path, submission: Submission) -> None:
    name = submission.name_of(path)
    try:
        cells = json.loads(path.read_bytes())["cells"]
        sources = ["".join(cell["source"]) * (cell["cell_type"] == "code") for cell in cells]
    except (ValueError, LookupError, TypeError, RecursionError):
        submission.notes.append(f"Cannot read {name}: it is not a valid notebook.")
        return
    for number, source in enumerate(sources, 1):
        if found := answer_in(source):
            answer = Answer(f"{name}, cell {number}", found[1].encode(errors="replace"))
            for exercise in matching(found[0]):
                submission.answers[exercise.label].append(answer)

"""Mark a folder that has one subfolder for each student, and write CSV and JUnit XML.

The submissions run as code, with your rights on this computer. See README.md beside this file.
"""

import argparse
import importlib.util
import re
import sys
from dataclasses import replace
from pathlib import Path

sys.path.insert(1, str(Path(__file__).resolve().parent.parent / "exercises"))
sys.path.insert(1, str(Path(__file__).resolve().parent.parent / "build"))

from buildtrack import catalog
from checker.catalog import Exercise, exercises, matching
from checker.worker import SECONDS
from results import Result, Status, Student, write_details, write_junit, write_marks
from running import mark_answer, mark_package
from submissions import is_hidden, read_submission

STAGES = range(1, len(catalog.STAGES) + 1)
FILES = {"marks.csv": write_marks, "details.csv": write_details, "junit.xml": write_junit}


def mark_student(folder: Path, options: argparse.Namespace) -> Student:
    submission, limits = read_submission(folder), (options.seed, options.seconds)
    results = {}
    for exercise in options.exercises:
        answers = {answer.code: answer for answer in submission.answers[exercise.label]}
        marked = [mark_answer(exercise, answer, *limits) for answer in answers.values()]
        results[f"exercise {exercise.label}"] = _best(marked, "No answer was found.")
    if options.stages:
        builds = [
            mark_package(package, submission.name_of(package), max(options.stages), *limits)
            for package in submission.packages
        ]
        for stage in options.stages:
            marked = [build[stage - 1] for build in builds]
            results[f"stage {stage}"] = _best(marked, f"No {catalog.PACKAGE} folder was found.")
    return Student(folder.name, results, submission.notes)


def _best(results: list[Result], if_none: str) -> Result:
    """A student may hand in several answers to one task, such as a file and a notebook."""
    if not results:
        return Result(Status.MISSING, if_none)
    best = min(results, key=lambda result: list(Status).index(result.status))
    begun = [result.source for result in results if result.status != Status.NOT_BEGUN]
    if len(begun) < 2:
        return best
    note = f"This is the best of {len(begun)} answers: {'; '.join(begun)}."
    return replace(best, message=f"{best.message}\n{note}".strip())


def _numbers(text: str) -> range:
    """The numbers of "3" or "3-5". Any other text has none."""
    found = re.fullmatch(r"(\d{1,3})(?:-(\d{1,3}))?", text)
    return range(int(found[1]), int(found[2] or found[1]) + 1) if found else range(0)


def _exercises(text: str) -> list[Exercise]:
    groups = [matching(str(chapter)) for chapter in _numbers(text)]
    if not groups and re.fullmatch(r"\w+", text):
        groups = [matching(text)]
    if not groups or not all(groups):
        raise argparse.ArgumentTypeError(f"{text} is not like 3a, 3 or 1-5, or does not exist")
    return [exercise for group in groups for exercise in group]


def _stages(text: str) -> range:
    stages = _numbers(text)
    if not stages or not set(stages) <= set(STAGES):
        raise argparse.ArgumentTypeError(f"{text} is not like 4 or 1-9, from 1 to {STAGES[-1]}")
    return stages


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("submissions", type=Path, help="a folder with one subfolder for each student")
    add("--exercises", nargs="+", action="extend", type=_exercises, help="such as: 1-3 4a")
    add("--stages", nargs="+", action="extend", type=_stages, help="such as: 1-9")
    add("--seed", type=int, default=0, help="of the random inputs (default: 0)")
    add("--seconds", type=float, default=SECONDS, help="for each task (default: %(default)g)")
    add("--out", type=Path, default="out/marks", help="for the results (default: %(default)s)")
    return parser


def main() -> None:
    sys.stdout.reconfigure(errors="backslashreplace")  # not every console can show every name
    parser = _parser()
    options = parser.parse_args()
    if not options.exercises and not options.stages:
        options.exercises, options.stages = [exercises()], [STAGES]
    options.exercises = sorted(set().union(*options.exercises or []), key=lambda e: e.name)
    options.stages = sorted(set().union(*options.stages or []))
    if not 0 < options.seconds < 1e6 or not 0 <= options.seed < 2**32:
        parser.error("--seconds must be between 0 and 1e6, and --seed from 0 to 2**32 - 1.")
    if not all(map(importlib.util.find_spec, ["numpy", "dezero"])):
        parser.error("dezero is not installed in this Python. Activate .venv, or install dezero.")
    if options.out.resolve().is_relative_to(options.submissions.resolve()):
        parser.error(f"{options.out} is among the submissions. Choose another folder with --out.")

    entries = sorted(path for path in options.submissions.glob("*") if not is_hidden(path.name))
    if not any(map(Path.is_dir, entries)):
        parser.error(f"{options.submissions} must be a folder with a subfolder for each student.")
    options.out.mkdir(parents=True, exist_ok=True)
    for name in FILES:  # a file that is open in Excel must fail now, and not after the marking
        (options.out / name).open("a").close()

    students = []
    for entry in entries:
        if not entry.is_dir():
            print(f"Ignored {entry.name}: each student's work must be in a folder of its own.")
            continue
        students.append(student := mark_student(entry, options))
        score = f"{student.passed} of {len(student.results)} passed."
        print(f"{student.name}: {score}", *student.notes, sep="\n    ", flush=True)
    for name, write in FILES.items():
        write(students, options.out / name)
    print(f"Wrote {', '.join(FILES)} in {options.out}.")


if __name__ == "__main__":
    try:
        main()
    except OSError as error:
        sys.exit(f"Cannot use {error.filename}: {error.strerror}.")
    except KeyboardInterrupt:
        sys.exit("The marking was stopped, and no results were written.")

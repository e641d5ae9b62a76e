"""The command line: checks one exercise, gives a hint, or shows which exercises pass."""

import argparse
import importlib.util
import io
import sys
from contextlib import closing
from pathlib import Path

from checker.catalog import Exercise, exercises, matching
from checker.messages import described, hint, short
from checker.worker import SECONDS, Worker


def main(arguments: list[str], file: Path | None = None) -> int:
    """Return the exit status. `file` is the exercise that was run, if one was run directly."""
    parser = argparse.ArgumentParser(description="Check your answers to the exercises.")
    if file is None:
        parser.add_argument("name", nargs="?", help="an exercise such as 3a, a chapter, or a file")
    parser.add_argument("--hint", nargs="?", const=1, type=int, metavar="N", help="give hint N")
    parser.add_argument("--seconds", type=float, default=SECONDS, help="the time limit")
    parser.add_argument("--debug", action="store_true", help="no limit, and breakpoint() works")
    options = parser.parse_args(arguments)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every console has a task's Greek letters

    name = options.name if file is None else file.name
    chosen = matching(name) if name else exercises()
    if not chosen:
        parser.error(f"there is no exercise {name}. Run check.py without a name for the list.")
    if not 0 < options.seconds < 1e6:
        parser.error("--seconds needs a positive number, below a million.")
    is_one = bool(name) and not name.isdigit() and len(chosen) == 1
    if file is None and name and not name.isdigit():
        file = _file_named(name)
    if file and not is_one:
        parser.error(f"{name} does not name one exercise. Call the file {chosen[0].file.name}.")
    if not is_one and (options.hint is not None or options.debug):
        parser.error(f"name one exercise, such as {chosen[0].label}.")
    if options.hint is not None:
        print(hint(chosen[0], options.hint))
        return 0 if 1 <= options.hint <= len(chosen[0].hints) else 1
    if not all(map(importlib.util.find_spec, ["numpy", "dezero"])):
        parser.error("dezero is not installed in this Python. Activate .venv, or install dezero.")

    with closing(Worker()) as worker:
        if not is_one:
            return _progress(chosen, worker, options.seconds)
        exercise, file = chosen[0], (file or chosen[0].file).resolve()
        if options.debug:
            from checker.marking import mark

            report = mark(file, exercise.check)
        else:
            report = worker.mark(file, exercise.check, seconds=options.seconds)
    print(described(exercise, file, report))
    return 0 if report.passed else 1


def _file_named(name: str) -> Path | None:
    """The file that a name on the command line stands for, unless it is a short name like 3a."""
    path = Path(name)
    if path.is_file():
        return path
    has_folder = path.name != name
    return path.with_suffix(".py") if has_folder else None


def _progress(chosen: list[Exercise], worker: Worker, seconds: float) -> int:
    """List the exercises. The status is 1 if one that was begun fails."""
    remaining, status = [], 0
    for exercise in chosen:
        if not exercise.file.is_file():
            state = "missing"
        elif exercise.is_untouched(exercise.file):
            state = "not begun"
        elif worker.mark(exercise.file, exercise.check, seconds=seconds).passed:
            state = "passes"
        else:
            state, status = "FAILS", 1
        print(f"  {state:<10} {exercise.heading}", flush=True)
        remaining += [exercise] * (state != "passes")
    print(f"\n{len(chosen) - len(remaining)} of {len(chosen)} pass.")
    if remaining:
        print(f"The next one is {short(remaining[0].file)}.")
    return status

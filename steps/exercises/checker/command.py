"""The command line: checks one exercise, gives a hint, or shows which exercises pass."""

import argparse
import importlib.util
import io
import os
import sys
import textwrap
from contextlib import closing
from pathlib import Path

from checker.catalog import Exercise, docstring, exercises, matching
from checker.report import Report
from checker.worker import SECONDS, Worker


def main(arguments: list[str], file: Path | None = None) -> int:
    """Return the exit status. `file` is the exercise that was run, if one was run directly."""
    parser = argparse.ArgumentParser(description="Check your answers to the exercises.")
    if file is None:
        parser.add_argument("name", nargs="?", help="an exercise such as 3a, or a chapter")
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
    if not is_one and (options.hint is not None or options.debug):
        parser.error(f"name one exercise, such as {chosen[0].label}.")
    if options.hint is not None:
        return _hint(chosen[0], options.hint)
    if not all(map(importlib.util.find_spec, ["numpy", "dezero"])):
        parser.error("this Python has no dezero. Use the one in .venv, or run: pip install -e .")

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


def described(exercise: Exercise, file: Path, report: Report) -> str:
    """What the reader sees after a check."""
    hint = "For a hint, add --hint to the command."
    if not report.passed and exercise.is_untouched(file):
        # No diagnosis yet: it would give away the mistake that there is to find.
        state = f"As it stands, the code fails at the stage '{report.stages[-1]}'.\n"
        state *= "(repair)" in exercise.heading
        return f"{docstring(file)}\n\n{state}Edit {_short(file)}, and run this again.\n{hint}"

    parts = [exercise.heading]
    if report.printed:
        parts.append("Your code printed:\n" + textwrap.indent(report.printed.rstrip(), "  | "))
    failed = None if report.passed else report.stages[-1]
    passed = [f"  ok      {name}" for name in dict.fromkeys(report.stages) if name != failed]
    parts.append("\n".join(passed + [f"  FAILED  {failed}"] * bool(failed)))
    if report.problem is None:
        parts.append(f"Passed. Compare yours with {_short(exercise.solution)}.")
    else:
        parts += [_place(file, report.line), _wrapped(report.problem), hint]
    return "\n\n".join(parts)


def _place(file: Path, line: int | None) -> str:
    if not line:
        return f"{_short(file)}:"
    source = file.read_text(encoding="utf-8", errors="replace").split("\n")[line - 1 : line]
    return f"{_short(file)}, line {line}:\n    {''.join(source).strip()}"


def _hint(exercise: Exercise, number: int) -> int:
    hints = exercise.hints
    solution = f"The worked solution is in {_short(exercise.solution)}."
    if not 1 <= number <= len(hints):
        print(f"{exercise.label} has {len(hints)} hint(s), counted from 1. {solution}")
        return 1
    print(_wrapped(f"Hint {number} of {len(hints)}: {hints[number - 1]}"))
    print(f"\nFor the next one, use --hint {number + 1}." if hints[number:] else f"\n{solution}")
    return 0


def _progress(chosen: list[Exercise], worker: Worker, seconds: float) -> int:
    remaining = []
    for exercise in chosen:
        if exercise.is_untouched(exercise.file):
            state = "not begun"
        elif worker.mark(exercise.file, exercise.check, seconds=seconds).passed:
            state = "passes"
        else:
            state = "FAILS"
        print(f"  {state:<10} {exercise.heading}", flush=True)
        remaining += [exercise] * (state != "passes")
    print(f"\n{len(chosen) - len(remaining)} of {len(chosen)} pass.")
    if remaining:
        print(f"The next is {_short(remaining[0].file)}.")
    return 0


def _wrapped(text: str) -> str:
    return "\n".join(textwrap.fill(line, 88, break_long_words=False) for line in text.splitlines())


def _short(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)

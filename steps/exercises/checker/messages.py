"""What the reader is told, in a terminal, in a notebook or in a browser."""

import os
import re
import textwrap
from pathlib import Path
from typing import Literal, get_args

from checker.catalog import Exercise, docstring
from checker.report import Report

Place = Literal["terminal", "notebook", "browser"]

# A page has its own buttons for hints and solutions, so a browser needs no advice.
FIRST_HINT = {
    "terminal": "For a hint, add --hint to the command.",
    "notebook": "For a hint, run `%hint {label}` in a new cell.",
}
NEXT_HINT = {
    "terminal": "For the next one, use --hint {number}.",
    "notebook": "For the next one, run `%hint {label} {number}`.",
}


def described(exercise: Exercise, file: Path, report: Report, place: Place = "terminal") -> str:
    """What the reader sees after a check, as plain text.

    Only a terminal gets file paths and flags, and the task of an exercise that is not begun. A
    notebook and a page show the task themselves.
    """
    if place not in get_args(Place):
        raise ValueError(f"place must be one of {get_args(Place)}, not {place!r}.")
    advice = FIRST_HINT.get(place, "").format(label=exercise.label)
    if not report.passed and exercise.is_untouched(file):
        return f"{_not_begun(exercise, file, report, place)}\n{advice}".rstrip()

    parts = [exercise.heading, printed(report)]
    failed = None if report.passed else report.stages[-1]
    passed = [f"  ok      {name}" for name in dict.fromkeys(report.stages) if name != failed]
    parts.append("\n".join(passed + [f"  FAILED  {failed}"] * bool(failed)))
    if report.passed:
        parts.append(f"Passed. {_solution(exercise, place)}".rstrip())
    else:
        problem = wrapped(_problem(exercise, file, report, place))
        parts += [_location(file, report.line, place), problem, advice]
    return "\n\n".join(filter(None, parts))


def hint(exercise: Exercise, number: int, place: Place = "terminal") -> str:
    """Hint `number`, counted from 1, and how to get more help."""
    hints, solution = exercise.hints, _solution(exercise, place)
    if not 1 <= number <= len(hints):
        return f"{exercise.label} has {len(hints)} hint(s), counted from 1. {solution}".rstrip()
    following = NEXT_HINT.get(place, "").format(label=exercise.label, number=number + 1)
    text = wrapped(f"Hint {number} of {len(hints)}: {hints[number - 1]}")
    return f"{text}\n\n{following if hints[number:] else solution}".rstrip()


def without_flags(problem: str) -> str:
    """A problem without the worker's advice about flags, which only a terminal has."""
    if "--debug" in problem:
        return "The check cannot stop at a breakpoint. Remove it, and use `print` to see values."
    return re.sub(r"\n.*--seconds.*", "", problem)


def printed(report: Report) -> str:
    text = report.printed.rstrip()
    return text and "Your code printed:\n" + textwrap.indent(text, "  | ")


def wrapped(text: str) -> str:
    return "\n".join(textwrap.fill(line, 88, break_long_words=False) for line in text.splitlines())


def short(path: Path) -> str:
    return os.path.relpath(path) if path.is_relative_to(Path.cwd()) else str(path)


def _not_begun(exercise: Exercise, file: Path, report: Report, place: Place) -> str:
    # No diagnosis yet: it would reveal the mistake that the reader is asked to find.
    state = f"The starting code fails at the stage '{report.stages[-1]}'.\n"
    state *= "(repair)" in exercise.heading
    if place == "terminal":
        return f"{docstring(file)}\n\n{state}Edit {short(file)}, and run this again."
    again = "run the cell again" if place == "notebook" else "check it again"
    return f"{exercise.heading}\n\n{state}You have not changed the code yet. Edit it, and {again}."


def _problem(exercise: Exercise, file: Path, report: Report, place: Place) -> str:
    problem = report.problem or ""
    if place == "terminal":
        is_tracked = file == exercise.file and (exercise.home.parent.parent / ".git").exists()
        if is_tracked and not file.exists():
            return f"{problem} `git restore {short(file)}` brings it back."
        return problem
    problem = without_flags(problem)
    if place == "notebook" and report.timed_out:
        first_line = f"%%exercise {exercise.label} seconds=100"
        return f"{problem}\nTo set a longer time limit, begin the cell with `{first_line}`."
    if place == "notebook" and "NameError" in problem:
        return f"{problem}\nThis cell is checked alone. It cannot use names from other cells."
    return problem


def _solution(exercise: Exercise, place: Place) -> str:
    if place == "browser" or not exercise.solution.is_file():
        return ""
    if place == "notebook":
        return f"To see the worked solution, run `%solution {exercise.label}`."
    return f"The worked solution is in {short(exercise.solution)}."


def _location(file: Path, line: int | None, place: Place) -> str:
    if not line or not file.is_file():
        return f"{short(file)}:" if place == "terminal" else ""
    source = file.read_text(encoding="utf-8-sig", errors="replace").split("\n")[line - 1 : line]
    where = f"{short(file)}, line" if place == "terminal" else "Line"
    return f"{where} {line}:\n    {''.join(source).strip()}"

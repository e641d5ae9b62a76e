"""Converts between an exercise's file and the notebook cell that holds its code."""

import re

from checker.catalog import DOCSTRING, PREAMBLE, Exercise

MAGIC = re.compile(r"\A(\s*)%%exercise\b[ \t]*(\S*).*")
HEADING = re.compile(r'\A\s*"""(\d+[a-z]) \(')


def starting_cell(exercise: Exercise) -> str:
    """The exercise's code, below a line that checks it when the cell is run."""
    lines = DOCSTRING.sub("", exercise.file.read_text("utf-8-sig"), count=1).splitlines()
    code = "\n".join(line for line in lines if not line.startswith(tuple(PREAMBLE)))
    return f"%%exercise {exercise.label}\n{code.strip()}"


def answer_in(cell: str) -> tuple[str, str] | None:
    """The exercise that a cell names, and the cell's code with its line numbers unchanged.

    The cell begins with `%%exercise`, or else it is a whole exercise file that was pasted.
    """
    if found := MAGIC.match(cell):
        return found[2], found[1] + cell[found.end() :]
    if found := HEADING.match(cell):
        return found[1], cell
    return None

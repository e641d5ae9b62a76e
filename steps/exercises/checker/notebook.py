"""The notebook's commands: `%%exercise 3a`, `%hint 3a` and `%solution 3a`.

`%load_ext checker` defines them. An answer runs in a second process, as it does from a terminal, so
an endless loop or a crash does not stop the kernel.
"""

import re
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from IPython import get_ipython
from IPython.core.error import UsageError
from IPython.core.magic import Magics, cell_magic, line_magic, magics_class

from checker.catalog import Exercise, matching
from checker.cells import answer_in
from checker.messages import described, hint
from checker.report import Report
from checker.worker import SECONDS, Worker


@magics_class
class Commands(Magics):
    @cell_magic
    def exercise(self, line: str, cell: str) -> None:
        """`%%exercise 3a` checks the rest of the cell. Add `seconds=60` for a longer time limit."""
        found = re.fullmatch(r"(\S+)(?:\s+seconds=(\d{1,6}(?:\.\d+)?))?\s*(?:#.*)?", line.strip())
        if not found or not (seconds := float(found[2] or SECONDS)):
            raise UsageError("Begin the cell with `%%exercise 3a` or `%%exercise 3a seconds=60`.")
        # IPython has removed this line, and any empty lines above it. Line numbers count them.
        above = re.match(r"(\s*)%%exercise|", _running_cell())[1] or ""
        _check(_named(found[1]), "\n" * (above.count("\n") + 1) + cell, seconds)

    @line_magic
    def hint(self, line: str) -> None:
        """`%hint 3a` gives the first hint, and `%hint 3a 2` the second."""
        found = re.fullmatch(r"(\S+)(?:\s+(\d+))?", line.strip())
        if not found:
            raise UsageError("Write `%hint 3a` for the first hint, or `%hint 3a 2` for the second.")
        print(hint(_named(found[1]), int(found[2] or 1), "notebook"))

    @line_magic
    def solution(self, line: str) -> None:
        """`%solution 3a` shows the worked solution."""
        file = _named(line.strip()).solution
        print(file.read_text("utf-8") if file.is_file() else "This copy has no solutions.")


def check_pasted() -> None:
    """Check the running cell, which holds a whole exercise file. The cell then runs as usual."""
    get_ipython().register_magics(Commands)
    found = answer_in(_running_cell())
    if not found:
        raise UsageError("Name the exercise on the first line of the cell, as in `%%exercise 3a`.")
    report = _check(_named(found[0]), found[1], SECONDS)
    if not report.passed and report.stages == ["loads"]:  # it could hang or stop the kernel
        raise UsageError("The rest of this cell was not run, because of the problem above.")


def _check(exercise: Exercise, code: str, seconds: float) -> Report:
    with TemporaryDirectory() as folder, closing(Worker()) as worker:
        file = Path(folder) / exercise.file.name
        file.write_text(code, "utf-8")
        report = worker.mark(file, exercise.check, seconds=seconds)
        print(described(exercise, file, report, "notebook"))
    return report


def _named(name: str) -> Exercise:
    found = matching(name)
    if len(found) != 1:
        raise UsageError(f"{name!r} is not an exercise. Give a chapter and a letter, such as 3a.")
    return found[0]


def _running_cell() -> str:
    """The text of the cell as the reader typed it."""
    return get_ipython().history_manager.input_hist_raw[-1]

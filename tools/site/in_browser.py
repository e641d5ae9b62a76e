"""Runs in Pyodide, in the folder where `assets/worker.js` has unpacked the checker."""

import io
import json
import sys
from collections.abc import Callable
from contextlib import redirect_stderr, redirect_stdout
from typing import Any

from checker.catalog import Exercise
from checker.marking import mark
from checker.messages import described
from checker.report import MOST_PRINTED, Wrong


class Printed(io.TextIOBase):
    """Keeps the start of what an answer prints, and sends it to the page immediately."""

    def __init__(self, send: Callable[[str, str], None]) -> None:
        self.text, self._send = "", send

    def write(self, text: str) -> int:
        if len(self.text) <= MOST_PRINTED:
            self.text += text
            if len(self.text) > MOST_PRINTED:
                self.text = self.text[:MOST_PRINTED] + "\n... and more\n"
            self._send("printed", self.text)
        return len(text)


def no_debugger(*_: Any, **__: Any) -> None:
    raise Wrong("There is no debugger in the browser. Remove this line, and use `print`.")


def check(name: str, text: str, send: Callable[[str, str], None]) -> str:
    """Check `text` as the file of an exercise, and return the outcome as JSON."""
    exercise = Exercise(name)
    exercise.file.write_text(text, "utf-8")
    sys.stdin, sys.breakpointhook = io.StringIO(), no_debugger
    with redirect_stdout(printed := Printed(send)), redirect_stderr(printed):
        report = mark(exercise.file, exercise.check, None, lambda stage: send("stage", stage))
    report.printed = printed.text
    # The line of an untouched exercise could show where its mistake is.
    line = None if exercise.is_untouched(exercise.file) else report.line
    description = described(exercise, exercise.file, report, place="browser")
    return json.dumps({"passed": report.passed, "line": line, "text": description})

"""Runs answers in a second process, so that an endless loop or a crash ends only that process.

The two processes exchange lines of JSON. The time limit needs no signal. A timer thread ends a loop
in Python, and `faulthandler`, a moment later, a long call into C. Both say which line was running.
"""

import faulthandler
import importlib
import io
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
from contextlib import ExitStack, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any

from checker.catalog import HOME
from checker.report import MOST_PRINTED, Report, Wrong

SECONDS = 10.0
START = (
    "import sys; sys.path[:0] = sys.argv[2:]; from checker.worker import serve; serve(sys.argv[1])"
)


class Worker:
    """Marks one answer after another. The process starts when it is needed.

    `marker` names the module whose `mark` function does the work, and `home` is the folder that
    it is imported from. An answer is one file, or the folder of a package.
    """

    def __init__(
        self, cwd: Path | None = None, marker: str = "checker.marking", home: Path = HOME
    ) -> None:
        self._arguments = [marker, str(HOME), str(home)]
        self._cwd = cwd  # where the files that an answer writes will go
        self._process: Any = None
        self._resources = ExitStack()

    def mark(
        self, file: Path, check: Path, seed: int | None = None, seconds: float = SECONDS
    ) -> Report:
        if self._process is None:
            self._start()
        print(json.dumps([str(file), str(check), seed, seconds]), file=self._process.stdin)
        self._process.stdin.flush()
        report = Report()
        for line in self._process.stdout:
            kind, content = json.loads(line)
            if kind == "stage":
                report.stages.append(content)
            elif kind == "printed":
                report.printed += content
            else:
                report.problem, report.line, report.file = content
                return report
        self._process.wait()
        self._log.seek(0)
        log = self._log.read().decode(errors="replace")
        self.close()
        if not report.stages:
            raise RuntimeError(f"The checker failed before it came to {file.name}:\n{log}")
        report.problem, report.timed_out = _why_it_stopped(log, seconds), "Timeout (" in log
        inside = r'[/\\]([^"]+)' if file.is_dir() else "()"
        # The log lists the innermost call first.
        if place := re.search(rf'{re.escape(file.name)}{inside}", line (\d+) in', log):
            report.line = int(place[2])
            report.file = str(file / place[1]) if place[1] else None
        return report

    def close(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._resources.close()
            self._process = None

    def _start(self) -> None:
        self._log = self._resources.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", START, *self._arguments],
            cwd=self._cwd,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={**os.environ, "MPLBACKEND": "Agg"},
            text=True,
        )
        self._process = self._resources.enter_context(process)


def _why_it_stopped(log: str, seconds: float) -> str:
    if "Timeout (" in log:
        return (
            f"Your code was still running after {seconds:g} seconds, so it was stopped. Look for "
            "a loop that never ends, or for work that is repeated many times.\n"
            f"If the computer is just slow, add --seconds {10 * seconds:g}."
        )
    return "Python itself stopped while it ran your code. Did it exit, or run out of memory?"


def serve(marker: str) -> None:
    """The second process."""
    mark = importlib.import_module(marker).mark

    # The pipes get new descriptors, so that an answer cannot read or write them by accident.
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    faulthandler.enable(2)

    def send(kind: str, content: Any) -> None:
        print(json.dumps([kind, content]), file=replies, flush=True)

    class Printed(io.TextIOBase):
        room = MOST_PRINTED

        def write(self, text: str) -> int:
            if self.room >= 0:
                send("printed", text[: self.room] + "\n... and more\n" * (len(text) > self.room))
                self.room -= len(text)
            return len(text)

    def on_stage(name: str) -> None:
        if name == "loads":  # the clock starts here, after the check's own imports
            timer.start()
            faulthandler.dump_traceback_later(seconds + 1, exit=True, file=2)
        send("stage", name)

    def time_is_up() -> None:
        # No other thread runs meanwhile. faulthandler's timer would read frames as they change.
        os.write(2, b"Timeout (in Python)\n")
        faulthandler.dump_traceback(2)
        os._exit(1)

    def no_debugger(*_: Any, **__: Any) -> None:
        raise Wrong("To stop at a breakpoint, add --debug to the command.")

    sys.breakpointhook = no_debugger
    for request in requests:
        file, check, seed, seconds = json.loads(request)
        sys.stdin, timer = io.StringIO(), threading.Timer(seconds, time_is_up)
        with redirect_stdout(printed := Printed()), redirect_stderr(printed):
            report = mark(Path(file), Path(check), seed, on_stage)
        timer.cancel()
        faulthandler.cancel_dump_traceback_later()
        send("end", [report.problem, report.line, report.file])

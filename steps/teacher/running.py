"""Checks one answer or one package, on a copy and in processes of its own."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Any

from buildtrack.catalog import NOT_YET, PACKAGE
from checker.catalog import HOME, Exercise
from checker.messages import without_flags
from results import Result, Status
from submissions import Answer

TRACK = HOME.parent / "build" / "track.py"
START_SECONDS = 30  # for Python and its imports, which the checker's own limit does not count
LONGEST_MESSAGE = 2000  # characters
NOT_SOURCE = shutil.ignore_patterns("__pycache__", ".*")

MARK_ONE = """
import dataclasses, json, pathlib, sys
sys.path.insert(0, sys.argv[1])
from checker.worker import Worker
file, check, seed, seconds = sys.argv[2:]
worker = Worker(pathlib.Path.cwd())
report = worker.mark(pathlib.Path(file), pathlib.Path(check), int(seed), float(seconds))
worker.close()
print(json.dumps(dataclasses.asdict(report)))
"""


class NoResult(Exception):
    """A checker ended without a report."""

    def __init__(self, status: Status, message: str) -> None:
        self.status, self.message = status, message


def mark_answer(exercise: Exercise, answer: Answer, seed: int, seconds: float) -> Result:
    with _scratch() as scratch:
        file = scratch / exercise.file.name
        file.write_bytes(answer.code)
        if exercise.is_untouched(file):
            return Result(Status.NOT_BEGUN, "The starting code is unchanged.", answer.source)
        arguments = ["-P", "-c", MARK_ONE, HOME, file, exercise.check, seed, seconds]
        try:
            report = _run(arguments, scratch, seconds + START_SECONDS)
        except NoResult as error:
            return Result(error.status, _message(error.message, scratch), answer.source)
    # The line at which a loop is stopped differs from one run to the next.
    line = None if report["timed_out"] else report["line"]
    return Result(_status(report), _message(report["problem"], scratch), answer.source, line)


def mark_package(package: Path, source: str, last: int, seed: int, seconds: float) -> list[Result]:
    """The results of stages 1 to `last` of the build track."""
    with _scratch() as scratch:
        try:
            # Bytecode can be out of date. A hidden file can be an editor's link to nothing.
            shutil.copytree(package, scratch / PACKAGE, ignore=NOT_SOURCE)
        except OSError:
            return [Result(Status.ERROR, "A file in the package cannot be read.", source)] * last
        options = ["--folder", scratch, "--seed", seed, "--seconds", seconds, "--json", last]
        try:
            reports = _run([TRACK, "check", *options], scratch, last * seconds + START_SECONDS)
        except NoResult as error:
            return [Result(error.status, _message(error.message, scratch), source)] * last
    results = [Result(_status(r), _message(r["problem"], scratch), source) for r in reports]
    # The track stops at the first stage that does not pass, since later stages depend on it.
    checked = sum(report["passed"] for report in reports) + 1
    return results[:checked] + [replace(r, status=Status.NOT_CHECKED) for r in results[checked:]]


@contextmanager
def _scratch() -> Iterator[Path]:
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        yield Path(folder).resolve()


def _run(arguments: list[Any], scratch: Path, seconds: float) -> Any:
    """The JSON that a checker prints.

    A checker limits the time itself, but it would wait forever for a process that an answer has
    forked. So there is a second limit here, and every process of the check ends with it.
    """
    with TemporaryFile() as output, TemporaryFile() as errors:
        process = subprocess.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=scratch,
            env={**os.environ, "PYTHONHASHSEED": "0", "PYTHONUTF8": "1"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )
        try:
            process.wait(seconds)
        except subprocess.TimeoutExpired:
            raise NoResult(Status.TIMED_OUT, "The check did not end, so it was stopped.") from None
        finally:
            if os.name == "posix":
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
            process.kill()
            process.wait()
        output.seek(0)
        errors.seek(0)
        try:
            return json.load(output)
        except ValueError:
            last_line = errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            raise NoResult(Status.ERROR, f"The checker gave no result. {last_line}") from None


def _status(report: dict[str, Any]) -> Status:
    if report["timed_out"]:
        return Status.TIMED_OUT
    if report["problem"] is None:
        return Status.PASSED
    return Status.NOT_BEGUN if report["problem"].startswith(NOT_YET) else Status.WRONG


def _message(problem: str | None, scratch: Path) -> str:
    """A problem without the parts that differ between runs: temporary paths and addresses."""
    text = without_flags(problem or "").replace(str(scratch), ".")
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text)[:LONGEST_MESSAGE].strip()

"""Loads an answer and runs its check, turning whatever goes wrong into a plain message."""

import ast
import runpy
import sys
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from types import ModuleType

import numpy as np

import dezero
from checker.exam import Exam
from checker.report import Report, Wrong


def mark(
    file: Path,
    check: Path,
    seed: int | None = None,
    on_stage: Callable[[str], None] = lambda name: None,
    exam_class: type[Exam] = Exam,
) -> Report:
    """Check `file` in this process, with no time limit."""
    report = Report()

    def announce(name: str) -> None:
        if report.stages[-1:] != [name]:
            report.stages.append(name)
            on_stage(name)

    run_check = runpy.run_path(str(check))["check"]
    announce("loads")
    if not file.is_file():
        report.problem = f"There is no such file. `git restore {file.name}` brings it back."
        return report
    answer = sys.modules["answer"] = ModuleType("answer")  # dataclasses look their module up
    answer.__file__, exam = str(file), None
    np.random.seed(seed)
    # The next answer must find these settings as they were, whatever this one does to them.
    with (
        warnings.catch_warnings(),
        np.errstate(),
        dezero.using_config("enable_backprop", True),
        dezero.using_config("train", True),
    ):
        warnings.simplefilter("default")
        warnings.filterwarnings("ignore", "Module globals is missing")  # tracebacks in Python 3.15
        try:
            tree = ast.parse(file.read_bytes(), str(file))
            exec(compile(tree, str(file), "exec"), vars(answer))
            announce("runs")
            run_check(exam := exam_class(answer, tree, seed, announce))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            report.problem, report.line = _explain(error, file, exam)
    return report


def _explain(error: BaseException, file: Path, exam: Exam | None) -> tuple[str, int | None]:
    """The message, and the reader's line that it is about."""
    frames = traceback.extract_tb(error.__traceback__)
    lines = [frame.lineno for frame in frames if frame.filename == str(file)]
    line = lines[-1] if lines else exam and exam.line
    summary = f"{type(error).__name__}: {error}".removesuffix(": ")
    if isinstance(error, Wrong):
        return str(error), line
    if isinstance(error, SyntaxError) and not lines:
        return f"Python cannot read this line: {error.msg}.", error.lineno
    if isinstance(error, SystemExit):
        return "This line ends the program before the check is over. Remove it.", line
    if isinstance(error, NotImplementedError) and not str(error):
        return "This part is not written yet. Put your code in the place of this line.", line
    if isinstance(error, EOFError):
        message = "This line waits for the keyboard, and the check has none. Remove it."
    elif isinstance(error, RecursionError):
        message = "The calls here go deeper than Python allows: do they ever end?"
    elif lines:
        message = f"This line raised {summary}"
    else:
        message = (
            f"The check could not use this. It raised {summary}\n"
            "Compare the arguments that your code takes, and what it returns, with the task."
        )
    for kind, containing, explanation in exam.explanations if exam else []:
        if isinstance(error, kind) and containing in str(error):
            return f"{message}\n{explanation}", line
    return message, line

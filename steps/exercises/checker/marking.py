"""Loads an answer and runs its check, turning whatever goes wrong into a plain message."""

import ast
import random
import re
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
        report.problem = "There is no such file."
        return report
    answer = sys.modules["answer"] = ModuleType("answer")  # dataclasses look their module up
    answer.__file__, exam, tree = str(file), None, None
    np.random.seed(seed)
    random.seed(seed)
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
            if tree and not isinstance(error, NotImplementedError):
                _explain_caret(report, error, tree)
    return report


def _explain_caret(report: Report, error: BaseException, tree: ast.Module) -> None:
    """Add to a failed report that `^` is not a power, if the answer uses it."""
    uses = [node for node in ast.walk(tree) if isinstance(getattr(node, "op", None), ast.BitXor)]
    fact = "In Python, `^` is not a power: it is the bitwise exclusive or."
    is_refused = isinstance(error, TypeError) and re.search(r"for \^|bitwise_xor", str(error))
    if uses and is_refused:
        report.problem = f"{fact} Write a power with `**`, as in `x**2`."
    elif uses:  # on integers it raises nothing, and gives a wrong number
        line = min(node.lineno for node in uses)
        report.problem = f"{report.problem}\nLine {line} uses `^`. {fact} For a power, write `**`."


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
        return "This line ends the program before the check has finished. Remove it.", line
    if isinstance(error, NotImplementedError) and not str(error):
        return "This part is not written yet. Replace this line with your code.", line
    if isinstance(error, EOFError):
        message = "This line waits for the keyboard, but the check cannot type. Remove it."
    elif isinstance(error, RecursionError):
        message = "These calls exceed Python's recursion limit. Does the recursion ever end?"
    elif lines:
        message = f"This line raised {summary}"
    else:
        message = (
            f"The check could not use your code. It raised {summary}\n"
            "Compare the arguments that your code takes, and what it returns, with the task."
        )
    for kind, containing, explanation in exam.explanations if exam else []:
        if isinstance(error, kind) and containing in str(error):
            return f"{message}\n{explanation}", line
    return message, line

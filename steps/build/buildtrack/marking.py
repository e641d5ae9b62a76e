"""Runs one stage's check on the reader's package, and explains whatever goes wrong."""

import re
import runpy
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
from checker.report import Report, Wrong

from buildtrack.exam import ARRAYS_AND_VARIABLES, ONE_OR_A_TUPLE, Exam
from buildtrack.loading import loaded

CALLERS = "That line was reached through these calls:"

# These apply in every stage, because a change to the engine often makes an early stage fail first.
EXPLANATIONS = {
    r"\w\(\) takes no arguments": (
        "The arguments after the name of a class go to its `__init__`, and this class has none. To "
        "use a Function, first make the object, and then call it: `Square()(x)`."
    ),
    r"zip\(\) argument": ONE_OR_A_TUPLE,
    "truth value of an array": (
        "`==` and `if` look at the elements of an array. To test for None, write `is None`."
    ),
    "'(Variable|Parameter)' object has no attribute '(T|size|dtype|sum|mean|max|reshape|dot)'": (
        "A Variable has only the attributes that you wrote. To compute, use your own functions, "
        "such as `transpose(x)` for `x.T`. For a constant, ask the array, as in `x.data.size`."
    ),
    "remapped shapes|axis remapping": (
        "`broadcast_to` got a shape that does not fit. In a backward pass, the usual cause is a "
        "gradient of the wrong shape. Check that `sum_to` returns exactly the shape that it is "
        "asked for, including the axes of length 1."
    ),
    r"'weakref[.\w]*' object|operand.*'weakref": (
        "A weak reference is not the Variable itself. Call it to get the Variable: `ref()`."
    ),
    r"'NoneType' object has no attribute '(grad|data|shape|dtype|creator)'": (
        "Something here is None. A weak reference gives None after its Variable is freed, and "
        "`grad` is None until a gradient arrives. Only the references from a Function to its "
        "outputs should be weak."
    ),
    r"'NoneType' object has no attribute '(backward|inputs?|outputs?|generation)'": (
        "A Variable that no Function made has no creator. The backward pass must stop there."
    ),
    r"operand.*'NoneType'": (
        "A value here is None. If it is a gradient, then it has not arrived yet: either it is the "
        "first one for this Variable, or a Function ran before its output had a gradient."
    ),
    "'(float|int)' object has no attribute 'data'": (
        "This is a plain number. Wrap each input that is not a Variable, at the start of "
        "`Function.__call__`."
    ),
    "memoryview": (
        "`.data` was taken from a NumPy array, not from a Variable, and that gives a memoryview. "
        "`forward` gets arrays. A gradient is an array before stage 10, and then a Variable."
    ),
    r"'numpy\.\w+' object has no attribute '(creator|grad|generation)'": (
        "An array is used where a Variable is needed. Wrap it in a Variable first."
    ),
    "object has no attribute '(in|out)puts?'": (
        "Compare this name with the one that `Function.__call__` stores. When you change it there, "
        "change it in every `backward` too."
    ),
    "Integers to negative integer powers": (
        "A constant such as 3 became an array of integers. Use a float as the exponent, or divide."
    ),
    r"operand.*'Variable'|ufunc.*Variable|Variable.*ufunc": ARRAYS_AND_VARIABLES,
    "partially initialized module": (
        "Two of your files import each other. Move one import into the function that needs it, or "
        "put both parts in one file."
    ),
    "import of cupy halted": (
        "The package must also work without CuPy. Put the import in `try`, and catch ImportError."
    ),
    "No module named": "To import one of your own files, write `from .name import ...`.",
    "context manager protocol": (
        "`with` needs a context manager. Decorate a generator with `@contextlib.contextmanager`."
    ),
    "^RecursionError": (
        "A graph can be deeper than Python's limit on nested calls. Every walk through the graph "
        "must be a loop. If the graph is small, look for a function that always calls itself."
    ),
    "^NotImplementedError$": "A subclass has not defined this method. Check its spelling.",
    "^SystemExit": "This ends the program before the check is over. Remove it.",
    "^EOFError": "This waits for the keyboard, and the check has none. Remove it.",
}


def mark(
    package: Path,
    check: Path,
    seed: int | None = None,
    on_stage: Callable[[str], None] = lambda name: None,
) -> Report:
    """Check the package in this process, with no time limit. `stages` lists the check's parts."""
    report, exam = Report(), None

    def announce(name: str) -> None:
        if report.stages[-1:] != [name]:
            report.stages.append(name)
            on_stage(name)

    names = runpy.run_path(str(check))
    announce("loads")
    np.random.seed(seed)
    with warnings.catch_warnings(), np.errstate(all="ignore"):  # a NaN gets its own diagnosis
        warnings.simplefilter("default")
        try:
            with loaded(package, names.get("CUPY")) as module:
                names["check"](exam := Exam(module, seed, announce))
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            frames = traceback.extract_tb(error.__traceback__)
            frames = [f for f in frames if package in Path(f.filename).parents]
            places = [(f.filename, f.lineno) for f in frames]
            if isinstance(error, SyntaxError) and error.filename:
                places.append((error.filename, error.lineno))
            report.file, report.line = (
                places[-1] if places else exam.place if exam else (None, None)
            )
            report.problem = _explain(error, bool(places), exam.explanations if exam else {})
            if not isinstance(error, Wrong | SyntaxError):
                report.problem += _callers(frames, package)
    return report


def _callers(frames: list[traceback.FrameSummary], package: Path) -> str:
    """An operation that raises is often right, and the line that gave it its inputs is wrong."""
    lines = dict.fromkeys(  # a recursion repeats its lines
        f"  {Path(f.filename).relative_to(package.parent)}, line {f.lineno}: {f.line}"
        for f in frames[:-1]
        if f.name != "__call__"  # every operation goes through it
    )
    return "\n".join(["", "", CALLERS, *list(lines)[-5:]]) if lines else ""


def _explain(error: BaseException, in_package: bool, explanations: dict[str, str]) -> str:
    if isinstance(error, Wrong):
        return str(error)
    if isinstance(error, SyntaxError):
        return f"Python cannot read this line: {error.msg}."
    summary = f"{type(error).__name__}: {error}".removesuffix(": ")
    known = [*explanations.items(), *EXPLANATIONS.items()]
    advice = next((text for pattern, text in known if re.search(pattern, summary)), "")
    if in_package:
        return f"This line raised {summary}\n{advice}".strip()
    advice = (
        advice or "Compare the arguments that your code takes, and its result, with the lesson."
    )
    return f"When the check used your code, it got {summary}\n{advice}"

"""Finding the line of the user's program that is running, for errors and warnings."""

import contextlib
import os
import sys
import warnings
from collections.abc import Callable
from typing import NamedTuple

PACKAGE = os.path.dirname(__file__) + os.sep


class Line(NamedTuple):
    file: str
    number: int
    depth: int  # in calls, from the function that asked


def caller(accept: Callable[[str], bool] = lambda file: True) -> Line | None:
    """The innermost running line outside dezero whose file name is accepted."""
    frame, depth = sys._getframe(1), 0
    while True:
        file = frame.f_code.co_filename
        if not file.startswith((PACKAGE, contextlib.__file__)) and accept(file):
            return Line(file, frame.f_lineno, depth)
        if frame.f_back is None:
            return None
        frame, depth = frame.f_back, depth + 1


def warn(message: str) -> None:
    """Issue a warning that points at the line that called into dezero."""
    line = caller()
    warnings.warn(message, stacklevel=1 + (line.depth if line else 0))

"""Finding the line of the user's program that is running, for errors and warnings."""

import contextlib
import functools
import os
import sys
import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

PACKAGE = os.path.dirname(__file__) + os.sep
_STANDARD_LIBRARY = os.path.dirname(os.__file__) + os.sep
_shown: defaultdict[str, dict[Any, Any]] = defaultdict(dict)  # `warnings` keeps this, by file


class Line(NamedTuple):
    file: str
    number: int
    depth: int  # in calls, from the function that asked


def is_installed(file: str) -> bool:
    """Whether a file belongs to an installed package."""
    return not {"site-packages", "dist-packages"}.isdisjoint(Path(file).parts)


@functools.lru_cache(maxsize=4096)
def is_user_file(file: str) -> bool:
    """Whether a file is not part of dezero, the standard library or an installed package."""
    return not (is_installed(file) or file.startswith((PACKAGE, _STANDARD_LIBRARY, "<frozen")))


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


def warn(message: str, earlier: Line | None = None) -> None:
    """Issue a warning that points at the line that called into dezero, or at an `earlier` one."""
    if earlier:
        file, number, _ = earlier
        warnings.warn_explicit(message, UserWarning, file, number, registry=_shown[file])
    else:
        line = caller()
        warnings.warn(message, stacklevel=1 + (line.depth if line else 0))

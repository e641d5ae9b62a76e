"""A mark for the few array functions that NumPy runs slowly on large arrays in eager mode.

Once such a function has used about as much time as compiling it would, `tape/hot_spots.py` replaces
its passes by fused loops. The results stay the same, so a reader can ignore the mark.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

ArrayFunction = TypeVar("ArrayFunction", bound=Callable[..., Any])
_MIN_WORK = 1 << 19  # elements in all passes; for fewer, calling a fused loop costs too much

# Called as `run(function, arguments, work)`. The tape, which is a higher layer, replaces it.
run: Callable[..., Any] = lambda function, arguments, _: function(*arguments)  # noqa: E731


def hot_spot(passes: int, array: int = 1) -> Callable[[ArrayFunction], ArrayFunction]:
    """Mark a function that makes about so many passes over its argument number `array`."""

    def mark(function: Any) -> Any:
        @functools.wraps(function)
        def marked(*arguments: Any) -> Any:
            x = arguments[array]
            if type(x) is np.ndarray and x.size * passes >= _MIN_WORK:
                return run(function, arguments, x.size * passes)
            return function(*arguments)

        return marked

    return mark

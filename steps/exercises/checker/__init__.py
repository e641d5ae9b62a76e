"""Checks the reader's answers.

`catalog` finds an exercise's files. The reader starts a check through `command` or `notebook`, and
`messages` describes the result. The answer itself runs in a second process (`worker`), where
`marking` loads it and gives it to the exercise's check as an `Exam`. Nothing here writes to an
exercise.

The imports are inside the functions because a terminal needs no IPython, and a browser has no
processes.
"""

import sys
from pathlib import Path
from typing import Any


def check_when_run(module_name: str) -> None:
    """If the calling file is being run as a program, check it and exit.

    An exercise calls this before any of the reader's code, so that even a loop at the top level
    of the file runs under the checker's time limit.
    """
    if module_name != "__main__":
        return
    in_ipython = "IPython" in sys.modules and sys.modules["IPython"].get_ipython()
    caller = sys._getframe(1)
    file = caller.f_globals.get("__file__")
    # A cell has no `__file__`, or else the one that an earlier `%run` left behind.
    if file and Path(file).resolve() == Path(caller.f_code.co_filename).resolve():
        from checker.command import main

        status = main(sys.argv[1:], Path(file))
        sys.exit(0 if in_ipython else status)  # `%run` shows any other status as an error
    elif in_ipython:
        from checker.notebook import check_pasted

        check_pasted()
    else:
        print("To check this exercise, save it in its file, and run the file.")


def load_ipython_extension(shell: Any) -> None:
    """What `%load_ext checker` calls."""
    from checker.notebook import Commands

    shell.register_magics(Commands)

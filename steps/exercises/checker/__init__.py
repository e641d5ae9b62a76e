"""Checks the reader's answers.

`catalog` finds an exercise's files, and `command` talks to the reader. The answer itself runs in a
process of its own (`worker`), where `marking` loads it and hands it to the exercise's check as an
`Exam`. Nothing here writes to an exercise.
"""

import sys
from pathlib import Path


def check_when_run(module_name: str) -> None:
    """If the calling file is being run as a program, check it and exit.

    An exercise calls this before any of the reader's code, so that even a loop at the top level
    of the file runs under the checker's time limit.
    """
    if module_name == "__main__":
        from checker.command import main  # a browser imports this package, and has no processes

        sys.exit(main(sys.argv[1:], Path(sys._getframe(1).f_globals["__file__"])))

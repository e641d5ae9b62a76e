"""Record exercises as untouched, after writing or changing them: `python -m tools.seal 3 4a`.

The fingerprint goes into the exercise's check. It is how the checker knows to print the task, and
how the tests tell an exercise from a reader's answer.
"""

import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "steps" / "exercises"))

from checker.catalog import Exercise, fingerprint, matching


def seal(exercise: Exercise) -> None:
    line = f'UNTOUCHED = "{fingerprint(exercise.file)}"'
    text, count = re.subn(r"(?m)^UNTOUCHED = .*", line, exercise.check.read_text("utf-8"))
    if not count:
        text = f"{text.rstrip()}\n\n\n{line}\n"
    exercise.check.write_text(text, "utf-8", newline="\n")


if __name__ == "__main__":
    if not sys.argv[1:] or not all(map(matching, sys.argv[1:])):
        sys.exit("Name chapters or exercises that have checks, as in: python -m tools.seal 3 4a")
    for name in sys.argv[1:]:
        for exercise in matching(name):
            seal(exercise)
            print(f"Sealed {exercise.name}")

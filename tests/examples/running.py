"""Running a script of `examples/` as a user does: in a process and a folder of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
from PIL import Image

ROOT = Path(__file__).parents[2]
WARNING_OPTIONS = [
    "-Werror",
    # SciPy 1.18 calls a function that NumPy 2.6 deprecates.
    "-Wignore:numpy.isfortran is deprecated:DeprecationWarning:scipy.linalg._misc",
]


def run_example(name, *args, cwd, status=0):
    """All that `examples/<name>.py` prints when run in `cwd`, where its `out/` will be.

    Warnings are errors, as in the tests themselves, and a traceback always fails.
    """
    paths = filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])
    result = subprocess.run(
        [sys.executable, *WARNING_OPTIONS, ROOT / "examples" / f"{name}.py", *map(str, args)],
        cwd=cwd,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert result.returncode == status, result.stdout
    assert "Traceback" not in result.stdout, result.stdout
    return result.stdout


def number_after(label, output):
    """The number that follows the last `label` in an example's output."""
    numbers = re.findall(re.escape(label) + r"\W*?(-?\d+\.?\d*(?:e[-+]?\d+)?)", output)
    assert numbers, f"no number follows {label!r} in:\n{output}"
    return float(numbers[-1])


def assert_picture(path):
    """Fail unless `path` is an image file with something drawn in it."""
    with Image.open(path) as image:
        assert np.asarray(image.convert("L")).std() > 5, f"{path} is blank"

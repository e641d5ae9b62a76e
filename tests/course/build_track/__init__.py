"""What the tests of the build track share. Importing this makes `buildtrack` importable."""

import os
import sys

from tests.course import ROOT

TRACK = ROOT / "steps" / "build"
SEEDS = range(int(os.environ.get("DEZERO_TEST_SEEDS", "1")))

sys.path.append(str(TRACK))


def write_package(folder, files):
    package = folder / "mydezero"
    package.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (package / name).write_text(text, encoding="utf-8")
    return package


def changed(files, name, right, wrong):
    assert right in files[name], f"{name} no longer contains {right!r}"
    return {**files, name: files[name].replace(right, wrong)}

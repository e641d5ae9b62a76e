"""Makes the reader's folder, and exchanges the package in it. Nothing is overwritten or deleted."""

import shutil
import tempfile
from pathlib import Path

from buildtrack.catalog import HOME, PACKAGE

EMPTY_PACKAGE = '''"""My own deep learning framework."""

import numpy as np

# Write your code here. You can move it to other files later, and import its names here.
'''
LAUNCHER = '''"""Checks the package in this folder. For the other commands, add --help."""

import runpy
import sys
from pathlib import Path

TRACK = Path({track!r})

if not TRACK.is_file():
    sys.exit(f"{{TRACK}} does not exist. If the course has moved, change TRACK in check.py.")
sys.exit(runpy.run_path(str(TRACK))["main"](sys.argv[1:], Path(__file__).resolve().parent))
'''


def start(folder: Path) -> list[Path]:
    """Create the files that `folder` lacks. Return the files that it already had."""
    files = {
        folder / PACKAGE / "__init__.py": EMPTY_PACKAGE,
        folder / "check.py": LAUNCHER.format(track=str(HOME / "track.py")),
    }
    kept = [path for path in files if path.exists()]
    for path, text in files.items():
        if path not in kept:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")
    return kept


def saved(folder: Path) -> dict[int, Path]:
    """The packages that `use_reference` and `restore` have saved, by number."""
    found = (path for path in folder.glob(f"saved/*/{PACKAGE}") if path.parent.name.isdecimal())
    return dict(sorted((int(path.parent.name), path) for path in found))


def use_reference(folder: Path, files: dict[str, str]) -> Path | None:
    """Make `files` the package. Return where the earlier package is now, if there was one."""
    with tempfile.TemporaryDirectory(dir=folder) as temporary:
        (new := Path(temporary, PACKAGE)).mkdir()
        for name, text in files.items():
            (new / name).write_text(text, encoding="utf-8")
        return _exchange(folder, new)


def restore(folder: Path, package: Path) -> Path | None:
    """Make a copy of a saved package the current one. Return as `use_reference` does."""
    with tempfile.TemporaryDirectory(dir=folder) as temporary:
        return _exchange(folder, shutil.copytree(package, Path(temporary, PACKAGE)))


def _exchange(folder: Path, new: Path) -> Path | None:
    """Two renames, after `new` is complete, so that an interruption loses nothing."""
    current, place = folder / PACKAGE, None
    if current.exists():
        place = folder / "saved" / str(max(saved(folder), default=0) + 1) / PACKAGE
        place.parent.mkdir(parents=True, exist_ok=True)
        current.rename(place)
    new.rename(current)
    return place

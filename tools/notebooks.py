"""Turn the chapters into notebooks, in out/notebooks."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

import jupytext

ROOT = Path(__file__).resolve().parent.parent
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def chapters() -> list[Path]:
    return sorted(ROOT.glob("steps/step[0-9][0-9]_*.py"))


def write_notebook(chapter: Path, folder: Path, with_exercises: bool = True) -> Path:
    """Write a chapter's notebook, unless there is one already: it may hold a reader's work."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(ROOT / "steps" / "pictures.py", folder)  # a notebook imports from its own folder
    path = folder / f"{chapter.stem}.ipynb"
    if not path.exists():
        notebook = jupytext.read(chapter, fmt="py:percent")
        notebook.metadata = {"kernelspec": KERNEL}
        jupytext.write(notebook, path)
    elif path.stat().st_mtime < chapter.stat().st_mtime:
        print(f"Kept {path}, which is older than its chapter. Delete it to get a new one.")
    return path


def execute(path: Path) -> Any:
    """A notebook with its outputs, run in its own folder. An error in a cell is raised."""
    import nbclient
    from traitlets.config import Config

    with tempfile.TemporaryDirectory() as folder:
        # Sockets in a private folder keep the kernel off the network. Windows has none.
        private = {"transport": "ipc", "ip": f"{folder}/kernel"} if os.name == "posix" else {}
        config = Config({"KernelManager": private})
        return nbclient.execute(jupytext.read(path), str(path.parent), timeout=600, config=config)


if __name__ == "__main__":
    for chapter in chapters():
        write_notebook(chapter, ROOT / "out" / "notebooks")
    print(f"The {len(chapters())} notebooks are in out/notebooks.")

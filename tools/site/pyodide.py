"""Pyodide, the Python that runs in a browser. `python -m tools.site.pyodide` makes a local copy.

The copy has the same layout as the CDN, so a page loads either one with the same code.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from tools.notebooks import ROOT

VERSION = "314.0.8"
NUMPY = "2.6.0"  # for the local copy: PyPI has no wheel of the older release that the CDN serves
CDN = f"https://cdn.jsdelivr.net/pyodide/v{VERSION}/full/"
LOCAL = ROOT / "out" / f"pyodide-{VERSION}-numpy-{NUMPY}"
LOCK = "pyodide-lock.json"
FILES = ["pyodide.mjs", "pyodide.asm.mjs", "pyodide.asm.wasm", "python_stdlib.zip", LOCK]
NOTICE = f"""Pyodide {VERSION}, from its npm package, is under the Mozilla Public License 2.0.
Its source is at https://github.com/pyodide/pyodide. Only the list of packages was changed.
NumPy's license is inside its wheel.
"""


def download() -> None:
    """Fill LOCAL from npm and PyPI, unless it is there already."""
    if LOCAL.exists():
        return
    npm = shutil.which("npm")
    if npm is None:
        sys.exit("A local copy of Pyodide is downloaded with npm. Install Node.js, which has it.")
    LOCAL.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=LOCAL.parent) as temporary:
        copy = Path(temporary, "copy")
        copy.mkdir()
        pack = [npm, "pack", "--loglevel=error", f"pyodide@{VERSION}"]
        subprocess.run(pack, cwd=temporary, check=True)
        with tarfile.open(Path(temporary, f"pyodide-{VERSION}.tgz")) as archive:
            for name in FILES:
                (copy / name).write_bytes(archive.extractfile(f"package/{name}").read())
        add_numpy(copy)
        (copy / "NOTICE.txt").write_text(NOTICE, "utf-8")
        copy.rename(LOCAL)  # last, so that an interrupted download leaves no partial copy


def add_numpy(folder: Path) -> None:
    """Download NumPy's wheel for this Pyodide, and make it the only package in the lock file."""
    lock = json.loads((folder / LOCK).read_text("utf-8"))
    pip = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--only-binary=:all:"]
    target = [
        f"--python-version={lock['info']['python']}",
        f"--platform=pyemscripten_{lock['info']['abi_version']}_wasm32",
    ]
    subprocess.run([*pip, *target, f"numpy=={NUMPY}"], cwd=folder, check=True)
    (wheel,) = folder.glob("numpy-*.whl")
    digest = hashlib.sha256(wheel.read_bytes()).hexdigest()
    changes = {"version": NUMPY, "file_name": wheel.name, "sha256": digest}
    lock["packages"] = {"numpy": lock["packages"]["numpy"] | changes}
    (folder / LOCK).write_text(json.dumps(lock), "utf-8")


if __name__ == "__main__":
    download()

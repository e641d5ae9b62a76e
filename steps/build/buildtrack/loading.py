"""Imports the reader's package afresh, in a state where no other framework can be imported."""

import importlib
import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any

from checker.report import Wrong

from buildtrack.catalog import PACKAGE

FRAMEWORKS = {"dezero", "torch", "jax", "autograd", "tensorflow", "chainer", "tinygrad"}


class _NoFrameworks:
    """An import hook. It sees `import` statements and importlib alike."""

    def __init__(self) -> None:
        self.refusal: Wrong | None = None

    def find_spec(self, name: str, *_: Any) -> None:
        if (top := name.partition(".")[0]) in FRAMEWORKS:
            self.refusal = Wrong(
                f"Your package imports {top}, which would do the work for you. Use only NumPy "
                f"and the standard library. Your own package is called {PACKAGE}."
            )
            raise self.refusal


@contextmanager
def loaded(package: Path, cupy: ModuleType | None = None) -> Iterator[ModuleType]:
    """The package in this folder. Inside, `import cupy` gives `cupy`, or fails if that is None."""
    hook, settings = _NoFrameworks(), (sys.dont_write_bytecode, sys.getrecursionlimit())
    hidden = _forget_modules()  # an import hook is not asked about a module that is already loaded
    sys.meta_path.insert(0, hook)
    sys.modules["cupy"], sys.dont_write_bytecode = cupy, True
    importlib.invalidate_caches()
    try:
        spec = importlib.util.spec_from_file_location(PACKAGE, package / "__init__.py")
        module = sys.modules[PACKAGE] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        yield module
        if hook.refusal:  # the package caught it with a bare `except:`
            raise hook.refusal
    finally:
        sys.meta_path.remove(hook)
        sys.dont_write_bytecode = settings[0]
        sys.setrecursionlimit(settings[1])
        _forget_modules()
        sys.modules.update(hidden)


def _forget_modules() -> dict[str, ModuleType]:
    tops = {*FRAMEWORKS, PACKAGE, "cupy"}
    names = [name for name in sys.modules if name.partition(".")[0] in tops]
    return {name: sys.modules.pop(name) for name in names}

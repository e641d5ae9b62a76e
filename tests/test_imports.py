"""The package is built in rows, and a module imports only from those below its own."""

import ast
import re
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from dezero import Variable

ROOT = Path(__file__).parents[1]
ROWS = [
    "frames pytree files",
    "backend",
    "core",
    "tracing storage",
    "functions",
    "numpy_rules",
    "tape",
    "calculus debug",
    "layers dataloaders transforms",
    "models optimizers datasets",
    "checkpoint distributed export",
    "trainer",
    "numpy utils functions_conv cuda core_simple compat",
    "__init__",
]
ROW = {part: i for i, row in enumerate(ROWS) for part in row.split()}

SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts): path.read_text(encoding="utf-8")
    for path in sorted((ROOT / "dezero").rglob("*.py"))
}


def imports(module, source):
    """Each dotted name that is imported, and whether that happens at the top of the file."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from ((alias.name, node in tree.body) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = module.split(".")[: -node.level] if node.level else []
            for alias in node.names:
                yield ".".join(filter(None, [*package, node.module, alias.name])), node in tree.body


def faults(module, source):
    own = module.split(".")[1]
    if own not in ROW:
        yield f"{own} is in no row"
        return
    for name, at_top in imports(module, source):
        package, part, *_ = *name.split("."), None
        if package in ("torch", "jax", "jaxlib"):
            yield f"{name} is a peer"
        elif package != "dezero":
            continue
        elif part not in ROW:
            yield f"{name} is the package root, comes from it, or is in no row"
        elif not (at_top or own == part == "core"):  # its cycle needs `if TYPE_CHECKING`
            yield f"{name} is not imported at the top"
        elif not (part == own or ROW[part] < ROW[own]):
            yield f"{name} is not below {own}"


def test_imports_go_downward():
    assert "dezero.core.function" in SOURCES
    assert [
        (module, fault) for module in SOURCES for fault in faults(module, SOURCES[module])
    ] == []


@pytest.mark.parametrize(
    ("module", "source", "fault"),
    [
        ("dezero.stray", "", "in no row"),
        ("dezero.core", "from dezero.layers import Layer", "not below"),
        ("dezero.core", "from dezero import layers", "not below"),
        ("dezero.models.base", "from ..optimizers import SGD", "not below"),
        ("dezero.pytree", "import dezero.files", "not below"),
        ("dezero.trainer", "import dezero", "package root"),
        ("dezero.trainer", "from dezero import Variable", "package root"),
        ("dezero.trainer", "def f():\n    from dezero import core", "at the top"),
        ("dezero.trainer", "def f():\n    import torch.nn", "peer"),
        ("dezero.trainer", "from jax import numpy", "peer"),
    ],
)
def test_the_check_finds_each_kind_of_fault(module, source, fault):
    (found,) = faults(module, source)
    assert fault in found


def test_no_modules_import_each_other_in_a_circle_outside_the_core():
    def home(name):
        while name and name not in SOURCES and f"{name}.__init__" not in SOURCES:
            name = name.rpartition(".")[0]
        return name if name in SOURCES else f"{name}.__init__"

    needs = {m: {home(name) for name, _ in imports(m, SOURCES[m])} for m in SOURCES}
    needs = {m: others for m, others in needs.items() if not m.startswith("dezero.core.")}
    order = list(TopologicalSorter(needs).static_order())  # raises on a cycle, and names it
    assert order.index("dezero.tracing.watcher") < order.index("dezero.tracing.trace")


def test_importing_loads_no_other_package_than_numpy_and_draws_no_random_number():
    script = """
import random, sys
import numpy as np

np.random.seed(0)
before, state = set(sys.modules), random.getstate()
import dezero

loaded = {name.partition(".")[0] for name in set(sys.modules) - before}
standard = sys.stdlib_module_names | {"_missing_stdlib_info"}  # Python 3.15 does not list it
print(sorted(loaded - standard - {"numpy"}))
print(np.random.rand() == np.random.RandomState(0).rand(), random.getstate() == state)
"""
    result = subprocess.run(
        [sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True
    )
    assert result.stdout.splitlines() == ["['dezero']", "True True"], result.stderr


def test_only_the_core_uses_private_fields_of_variable():
    fields = {name for name in (*vars(Variable), *vars(Variable(0.0))) if re.match(r"_[a-z]", name)}
    assert "_data" in fields
    use = re.compile(rf"""[."']({"|".join(fields)})\b""")
    users = {module for module, source in SOURCES.items() if use.search(source)}
    # core_simple has a Variable class of its own, with fields of the same names.
    assert {m for m in users if not m.startswith("dezero.core.")} == {"dezero.core_simple"}

"""Write docs/numpy-functions.md from the table of rules: `python -m tools.numpy_functions`."""

import inspect
import textwrap
from pathlib import Path

import numpy as np

import dezero  # noqa: F401  (importing it fills the table)
from dezero.core.rules import RULES
from dezero.numpy_rules.creation import NOT_DISPATCHED

PAGE = Path(__file__).parents[1] / "docs" / "numpy-functions.md"
INTRODUCTION = """\
# Supported NumPy functions

<!-- Written by `python -m tools.numpy_functions`. -->

These functions [work on Variables](numpy.md), with the parameters that are shown. Any other
parameter must keep its default value. NumPy's synonyms work too, such as `np.abs`, `np.mod` and
`np.conj`. A function marked with † works only through `dezero.numpy`.
"""
TITLES = {
    "elementwise": "Other elementwise functions",
    "casting": "Other elementwise functions",
    "selection": "Other elementwise functions",
    "reductions": "Reductions",
    "ordering": "Order and interpolation",
    "differences": "Differences, integrals and convolution",
    "creation": "New arrays",
    "shapes": "Shapes and axes",
    "joining": "Joining, splitting and padding",
    "indexing": "Indices, diagonals and triangles",
    "products": "Products",
    "linalg": "Linear algebra",
    "fft": "Fourier transforms",
}


def is_ufunc(name: str) -> bool:
    module, _, attribute = name.partition(".")
    return module == "scipy" or isinstance(getattr(np, attribute, None), np.ufunc)


def short(name: str) -> str:
    return name.removeprefix("numpy.").removeprefix("scipy.special.").replace("psi", "digamma")


def entry(name: str) -> str:
    parameters = inspect.signature(RULES[name].implementation).parameters.values()
    listed = ", ".join("*" * (p.kind is p.VAR_POSITIONAL) + p.name for p in parameters)
    return f"- `{short(name)}({listed})`" + " †" * (short(name) in NOT_DISPATCHED)


def page() -> str:
    names = sorted(name for name in RULES if name == "numpy.outer" or not name.endswith(".outer"))
    parts = [INTRODUCTION]
    for title, module in [("NumPy's ufuncs", "numpy"), ("The ufuncs of `scipy.special`", "scipy")]:
        ufuncs = [
            f"`{short(name)}`" for name in names if name.startswith(module) and is_ufunc(name)
        ]
        parts.append(f"## {title}\n\n{textwrap.fill(', '.join(sorted(ufuncs)), 100)}\n")
    parts.append(
        "Except for `matmul`, those of two arguments have `outer`: `np.add.outer(a, b)`.\n"
    )
    sections: dict[str, list[str]] = {title: [] for title in TITLES.values()}
    for name in names:
        if not is_ufunc(name):
            family = RULES[name].implementation.__module__.rpartition(".")[2]
            sections[TITLES[family]].append(entry(name))
    parts += [f"## {title}\n\n" + "\n".join(lines) + "\n" for title, lines in sections.items()]
    return "\n".join(parts)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")

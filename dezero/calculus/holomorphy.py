"""Whether a computation has a complex derivative, judged by the operations in its graph."""

from collections.abc import Sequence

from dezero.core import Variable
from dezero.core.complex_parts import Conj, is_complex
from dezero.tracing.partials import between


def is_holomorphic(ys: Sequence[Variable], xs: Sequence[Variable]) -> bool:
    """Whether every path from a complex one of xs to ys has only holomorphic operations.

    This is sufficient, but not necessary: conj(conj(z)) is holomorphic, and fails the test.
    """
    zs = [x for x in xs if is_complex(x)]
    if not zs:
        return True
    nodes = between(zs, ys)
    if any(isinstance(f, Conj) or not getattr(f, "_holomorphic", True) for f in nodes):
        return False
    values = [*ys, *(x for f in nodes for x in f.inputs)]
    return all(is_complex(x) for x in values if x.creator in nodes)

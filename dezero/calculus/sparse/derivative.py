"""The function that `jacobian` and `hessian` return with `sparse=True`."""

import importlib
from collections.abc import Callable
from typing import Any

from dezero.calculus.evaluation import Evaluation
from dezero.calculus.forward import checked_nodes
from dezero.calculus.loops.body import with_nested
from dezero.calculus.recomputation import Recomputed
from dezero.calculus.sparse.structure import Structure, Varying
from dezero.core import Variable, extend, no_grad, using_config
from dezero.core.complex_parts import is_complex


class SparseDerivative:
    """Keeps the pattern and its coloring, for as long as f's graph has the same structure."""

    def __init__(
        self, differentiated: Callable[..., tuple[Evaluation, list[Variable]]], is_hessian: bool
    ) -> None:
        self._differentiated, self._is_hessian = differentiated, is_hessian
        self._plan: Any = None

    def __call__(self, *args: Any, **options: Any) -> Any:
        with Varying() as varying, using_config("enable_backprop", True):
            call, ys = self._differentiated(*args, **options)
            structure = Structure(call.xs, ys, varying)
        nodes = checked_nodes(call)  # an empty pattern has no pass that would check
        # A user's backward need not be a true gradient, and then its Jacobian is not symmetric.
        is_symmetric = self._is_hessian and all(
            extend.is_traceable(f) and type(f) is not Recomputed for f in with_nested(nodes)
        )
        call.ys = ys
        call.create_graph = False  # a SciPy array has no graph
        if self._plan is None or self._plan.structure != structure:
            # For a complex x, a column would have only the derivative by its real part.
            self._plan = _new_plan(call, structure, not any(map(is_complex, call.xs)))
        with no_grad():
            try:
                return self._plan.evaluate(call, is_symmetric)
            except TypeError:  # a user's backward that works on arrays has no forward mode
                self._plan = _new_plan(call, structure, by_columns=False)
                return self._plan.evaluate(call, is_symmetric)


def _new_plan(call: Evaluation, structure: Structure, by_columns: bool) -> Any:
    try:
        assembly = importlib.import_module("dezero.calculus.sparse.assembly")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{call.name}: sparse=True needs SciPy. Install it with `pip install scipy`."
        ) from error
    return assembly.Plan(structure, by_columns)

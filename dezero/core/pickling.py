"""Loading a pickled Variable."""

from typing import Any

from dezero.core import checks
from dezero.core.variable import Variable, serials


def unpickle(x: Variable, state: dict[str, Any]) -> None:
    """Fill in a Variable's fields. Pickles of the first release have other private fields."""
    fields = vars(x)
    fields.update(state, _serial=next(serials))
    if "_wants_grad" in fields:
        x.requires_grad, x._pending_gpu = fields.pop("_wants_grad"), fields.pop("_for_gpu", False)
        is_gradient, advice = fields.pop("_first_order"), fields.pop("_advice", None)
        reason = checks.NO_CREATE_GRAPH if is_gradient else checks.NO_GRAD
        if advice:
            reason = checks.MissingGraph(advice, advice if is_gradient else None)
        x._missing_graph = reason if fields.pop("_untracked") else None

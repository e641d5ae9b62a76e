"""Convert the output arrays of a replay to the Variables, arrays or numbers of an eager step."""

from collections.abc import Callable
from functools import partial
from typing import Any

from dezero.backend import Array
from dezero.core import Variable, autograd, extend
from dezero.core.checks import MissingGraph
from dezero.tape.trace.tracer import as_form

# "array", "scalar" or "float"; or, for a Variable, its fields other than the data.
Form = str | dict[str, Any]

_NO_GRAPH = (
    "This comes from the result of a Tape, which has no graph, so no gradient can pass. Move the "
    "loss and backward() into the taped step, or wrap its result in dezero.constant."
)


def state_form(x: Any) -> Form:
    """The form of a gradient or other state. After a replay, it is a leaf of the graph."""
    return extend.leaf_fields(x) if isinstance(x, Variable) else getattr(x, "form", "array")


def result_form(x: Any, ran_backward: bool) -> Form:
    """The form of a result. It loses its graph, and differentiating it must report that."""
    if not isinstance(x, Variable) or x.creator is None:
        return state_form(x)
    # A loss that the step has differentiated is returned for logging, and needs no warning.
    reasons = (extend.missing_graph(v) for f in autograd.ancestors([x]) for v in f.inputs)
    warn = not ran_backward or any(reason and reason.warning for reason in reasons)
    return extend.leaf_fields(x, MissingGraph(_NO_GRAPH, _NO_GRAPH if warn else None))


def converter(form: Form) -> Callable[[Array], Any]:
    """A function that converts an array to this form."""
    return partial(as_form, form=form) if isinstance(form, str) else partial(extend.new_leaf, form)

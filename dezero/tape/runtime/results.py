"""The values that a replay returns. The next replay changes nothing that a user can hold."""

from collections.abc import Callable
from functools import partial
from typing import Any

from dezero.backend import Array
from dezero.core import Variable, autograd
from dezero.core.checks import MissingGraph
from dezero.core.extend import leaf_fields, missing_graph, new_leaf
from dezero.tape.trace.tracer import as_form

# "array", "scalar" or "float"; or, for a Variable, its fields other than the data.
Form = str | dict[str, Any]

_NO_GRAPH = (
    "This comes from the result of a Tape, which has no graph, so no gradient can pass. Move the "
    "loss and backward() into the taped step, or wrap its result in dezero.constant."
)


def kept_form(x: Any) -> Form:
    """The form of a gradient or of carried state, which a replay leaves as a leaf."""
    return leaf_fields(x) if isinstance(x, Variable) else getattr(x, "form", "array")


def result_form(x: Any, went_backward: bool) -> Form:
    """The form of a result. It loses its graph, and differentiating it must report that."""
    if not isinstance(x, Variable) or x.creator is None:
        return kept_form(x)
    # A loss that the step has differentiated is returned for logging, and needs no warning.
    reasons = (missing_graph(v) for f in autograd.ancestors([x]) for v in f.inputs)
    warn = not went_backward or any(reason and reason.warning for reason in reasons)
    return leaf_fields(x, MissingGraph(_NO_GRAPH, _NO_GRAPH if warn else None))


def maker(form: Form) -> Callable[[Array], Any]:
    """A function that gives an array this form."""
    return partial(as_form, form=form) if isinstance(form, str) else partial(new_leaf, form)

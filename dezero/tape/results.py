"""What a replay hands back. The next replay changes nothing that a user can hold."""

from typing import Any

from dezero.backend import Array
from dezero.core import Variable
from dezero.tape.arguments import as_form

# "array", "scalar" or "float"; or, for a Variable, its attributes other than the data.
Form = str | tuple[tuple[str, Any], ...]

_NO_GRAPH = (
    "This comes from the result of a Tape, which has no graph, so no gradient can pass. Move the "
    "loss and backward() into the taped step, or wrap its result in dezero.constant."
)


def kept_form(x: Any) -> Form:
    """The form of a gradient or of carried state, which a replay leaves as a leaf."""
    if not isinstance(x, Variable):
        return getattr(x, "form", "array")
    flags = [
        (name, getattr(x, name)) for name in ("name", "_wants_grad", "_untracked", "_first_order")
    ]
    return ("grad", None), ("creator", None), ("generation", 0), *flags


def form(x: Any, warn: bool) -> Form:
    """The form of a result. Its graph stays behind, and differentiating it must say so."""
    kept = kept_form(x)
    if isinstance(kept, str) or x.creator is None:
        return kept
    return *kept, ("_untracked", True), ("_advice", _NO_GRAPH), *[("_first_order", True)] * warn


def make(form: Form, array: Array) -> Any:
    if isinstance(form, str):
        return as_form(array, form)
    x = object.__new__(Variable)
    x.__dict__ = dict(form, _data=array)
    return x


class Leftover(Variable):
    """A gradient that still lies in the tape's memory. Few are ever read, so it is copied only
    when it is, or when it is still held as the next replay begins."""

    _in_tape: Array

    @classmethod
    def of(cls, form: Any, array: Array) -> "Leftover":
        x = object.__new__(cls)
        x.__dict__ = dict(form, _in_tape=array)
        return x

    def __getattr__(self, name: str) -> Any:  # only for what is missing
        if name != "_data":
            raise AttributeError(f"'Variable' object has no attribute {name!r}")
        self._data = vars(self).pop("_in_tape").copy("K")
        return self._data

    def __reduce_ex__(self, protocol: Any) -> Any:
        return Variable, (self._data, self.name), self.__getstate__()

"""A loop as one Function, which holds the calls of one step. `scan` builds it."""

from dataclasses import dataclass, field
from typing import Any

from dezero import backend
from dezero.backend import Array, Shape
from dezero.core import Function, checks, using_config
from dezero.tracing.trace import Call

Layout = tuple[Shape, Any, bool]  # a shape, a dtype, and whether the array is on the GPU

VARYING_SHAPE = (
    "scan: {} gave shape {} when the step was recorded, and now gives {}. A shape must not depend "
    "on the values. Write np.where(mask, x, 0) instead of selecting elements."
)


@dataclass(frozen=True, eq=False)
class Body:
    """The Function calls of one step. It refers to values by number, and holds no array.

    The inputs are the carry, one slice of each of the xs, and then the values that all steps share.
    The outputs are the next carry, and then one slice of each of the ys. The outputs of a call end
    with its saved results, and an optional input that was omitted is None.
    """

    calls: list[Call]
    keys: list[Any]  # of each call: its Function's class and settings
    layouts: list[Layout]  # of each value
    inputs: list[int]
    outputs: list[int]
    num_carried: int
    num_sliced: int
    key: Any = field(init=False)  # hashable, and equal for bodies that compute the same

    def __post_init__(self) -> None:
        wiring = [(call.inputs, call.outputs) for call in self.calls]
        parts = self.keys, wiring, self.layouts, self.inputs, self.outputs
        object.__setattr__(self, "key", (*map(tuple, parts), self.num_carried, self.num_sliced))

    def forward(self, arrays: list[Array]) -> list[Array]:
        """One step, on arrays."""
        values: dict[Any, Any] = {None: None, **dict(zip(self.inputs, arrays))}
        for call in self.calls:
            xs = [values[number] for number in call.inputs]
            try:
                with using_config("train", call.train):
                    ys = call.function.forward(*xs)
            except Exception as error:
                raise checks.in_forward(error, call.function, xs) from None
            for number, y in zip(call.outputs, ys if isinstance(ys, tuple | list) else [ys]):
                values[number] = y if backend.is_array(y) else backend.xp.asarray(y)
                if values[number].shape != self.layouts[number][0]:
                    shapes = self.layouts[number][0], values[number].shape
                    raise ValueError(VARYING_SHAPE.format(call.name, *shapes))
        return [values[number] for number in self.outputs]


class Loop(Function, traceable=True):
    """`length` steps of a body, with inputs and outputs in its order. xs and ys have a step axis.

    With `reverse`, the steps go from the last slice to the first.
    """

    def __init__(self, body: Body, length: int, reverse: bool) -> None:
        self.body, self.length, self.reverse = body, length, reverse

    def layouts(self) -> tuple[list[Layout], list[Layout]]:
        """Those of the inputs, and those of the outputs."""
        body, carried = self.body, self.body.num_carried

        def stacked(numbers: list[int], count: int) -> list[Layout]:
            layouts = [body.layouts[number] for number in numbers]
            for i, (shape, dtype, gpu) in enumerate(layouts[carried:][:count], carried):
                layouts[i] = (self.length, *shape), dtype, gpu
            return layouts

        return stacked(body.inputs, body.num_sliced), stacked(body.outputs, len(body.outputs))

    def forward(self, *arrays: Array) -> Any:
        """The plain loop, in Python. The tape's compiler has the fast one."""
        body, carried = self.body, self.body.num_carried
        end = carried + body.num_sliced
        carry, xs, shared = arrays[:carried], arrays[carried:end], arrays[end:]
        stacks = self.layouts()[1][carried:]
        ys = [backend.array_module(gpu).empty(shape, dtype) for shape, dtype, gpu in stacks]
        for t in range(self.length)[:: -1 if self.reverse else 1]:
            outputs = body.forward([*carry, *[x[t, ...] for x in xs], *shared])
            carry = tuple(outputs[:carried])
            for y, value in zip(ys, outputs[carried:]):
                y[t] = value
        return *carry, *ys

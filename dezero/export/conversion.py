"""From the recordings of several runs to one graph that is right for every batch size."""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from dezero import pytree
from dezero.core import Function, Variable, extend
from dezero.export import errors
from dezero.export.constants import constant
from dezero.export.errors import ExportError
from dezero.export.graph import Graph, Value
from dezero.export.recording import Recording, check_same_calls
from dezero.export.rules import RULES
from dezero.export.sizes import merge
from dezero.export.symbols import Symbol
from dezero.tracing.loop import Loop
from dezero.tracing.trace import Call


def layout(runs: Sequence[Recording], number: int, name: str = "") -> Value:
    """The shape and dtype of a value in all the runs."""
    shape, dtype = merge([run.layouts[number] for run in runs])
    return Value(name, dtype, shape)


class Conversion:
    """Adds the calls of some runs to a graph. `names` has the names for the Parameters.

    A call that cannot be converted is an error only if an output needs its results.
    """

    def __init__(self, g: Graph, runs: Sequence[Recording], names: Mapping[Variable, str]) -> None:
        self.g, self.runs, self.names = g, runs, names
        self.values: dict[int, Value] = {}
        self.failures: dict[int, ExportError] = {}

    def outputs(self, inputs: Sequence[Value], names: Sequence[str]) -> list[Value]:
        """Convert all the calls, and return the outputs under these names."""
        first = self.runs[0]
        self.values.update(zip(first.inputs, inputs))
        for i, call in enumerate(first.calls):
            failed = [self.failures[n] for n in call.inputs if n in self.failures]
            try:
                if not failed:
                    self._convert(i, call)
            except ExportError as error:
                failed = [errors.refusal(f"{call.name} at {first.locations[i]}", error)]
            if failed:  # what does not depend on the inputs can still be stored as a constant
                self.failures |= {n: failed[0] for n in call.outputs if n not in first.constants}
        for number in first.outputs:
            if number in self.failures:
                raise self.failures[number]
        try:
            results = [layout(self.runs, n, name) for n, name in zip(first.outputs, names)]
            for number, y in zip(first.outputs, results):
                self.g.node("Identity", [self._value(number)], [y])
        except ExportError as error:
            raise errors.refusal("an output", error) from None
        return results

    def _value(self, number: int) -> Any:
        """The tensor for a number, or None for an omitted input."""
        first = self.runs[0]
        if number not in self.values and first.layouts[number]:
            name = self.names.get(first.parameters.get(number))  # type: ignore[arg-type]
            x = constant(self.g, [run.constants[number] for run in self.runs], name)
            self.values[number] = replace(x, shape=layout(self.runs, number).shape)
        return self.values.get(number)

    def _convert(self, i: int, call: Call) -> None:
        g, kind = self.g, type(call.function)
        if not (
            kind in RULES or issubclass(kind, Loop) or "elementwise" in extend.kinds(call.function)
        ):
            raise ExportError(errors.NO_OPERATOR.format(call.name))
        results = [layout(self.runs, number) for number in call.outputs]
        xs = list(map(self._value, call.inputs))
        if isinstance(call.function, Loop):
            ys = self._loop(i, call.function, xs, results)
        else:
            f = _merged([run.calls[i].function for run in self.runs])
            vars(f)["results"] = results
            ys = pytree.leaves(RULES.get(kind, _elementwise)(g, f, *xs))
        for number, y, result in zip(call.outputs, ys, results, strict=True):
            known = self._known(number)
            self.values[number] = Value(
                g.cast(y, result.dtype).name, result.dtype, result.shape, known
            )

    def _known(self, number: int) -> Any:
        """The elements of a boolean constant, with which a mask can serve as an index."""
        first, *others = (run.constants.get(number) for run in self.runs)
        is_mask = first is not None and first.dtype == bool
        return first if is_mask and all(np.array_equal(first, x) for x in others) else None  # type: ignore[arg-type]

    def _loop(self, i: int, f: Loop, xs: list[Value], results: list[Value]) -> list[Value]:
        """ONNX's Scan. Its body reads the values that all steps share from the outer graph."""
        if not all(i in run.bodies for run in self.runs):
            raise ExportError(errors.NO_OPERATOR.format("A scan without steps"))
        g, steps = self.g, [run.bodies[i] for run in self.runs]
        check_same_calls(steps)
        carried, end = f.body.num_carried, f.body.num_carried + f.body.num_sliced
        length = merge([run.calls[i].function.length for run in self.runs])  # type: ignore[attr-defined]
        counter = g.arange(length)  # Scan needs at least one sequence
        with g.subgraph() as body:
            own = [layout(steps, n, g.new_name("step")) for n in steps[0].inputs[:end]]
            names = [g.new_name("next") for _ in results]
            body.inputs = [*own, g.value("count", np.int64)]
            body.outputs = Conversion(g, steps, {}).outputs([*own, *xs[end:]], names)
        ys = [g.value("scan", y.dtype) for y in results]
        counts = {"input": end - carried + 1, "output": len(ys) - carried}
        directions = {f"scan_{k}_directions": [int(f.reverse)] * n for k, n in counts.items() if n}
        g.node(
            "Scan",
            [*xs[:end], counter],
            ys,
            body=body,
            num_scan_inputs=counts["input"],
            **directions,
        )
        return ys


def _merged(functions: Sequence[Function]) -> Function:
    """One Function for a call in all the runs, with a Varying for each setting that differs."""
    f = copy.copy(functions[0])
    settings = [function.__getstate__() for function in functions]
    vars(f).update({name: merge([each[name] for each in settings]) for name in settings[0]})
    return f


def _elementwise(g: Graph, f: Function, *xs: Value | None) -> Value:
    try:
        y: Symbol = f.forward(*[x and Symbol(g, x) for x in xs])
    except (NotImplementedError, TypeError):  # it uses more of NumPy than Symbols have, or SciPy
        raise ExportError(errors.NO_OPERATOR.format(type(f).__name__)) from None
    return y.value

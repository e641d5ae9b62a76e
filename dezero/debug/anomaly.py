"""Stopping at the first NaN or infinity, and at data that changes between forward and backward."""

import contextlib
import linecache
import weakref
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from dezero import frames
from dezero.backend import to_host, xp
from dezero.core import Config, Function, Mask, Variable
from dezero.core.extend import array_of, has_data, in_backward, is_traceable
from dezero.functions.selection import Where
from dezero.tracing.watcher import Watcher, current

_ADVICE = {
    "nan": "Keep the inputs inside the operation's domain.",
    "infinity": "Look for a division by zero, a logarithm of zero, or values that grow too large.",
    "input": "The operation did not make it. Clean the data or the weights that you pass in.",
    "modified": "The gradient would mix old values with new ones. Change data, and call update(), "
    "only after the last backward pass through this graph, or compute the result again. Cut "
    "carried state from its past with unchain_backward().",
}


class AnomalyError(RuntimeError):
    """What `detect_anomaly` found.

    `cause` is "nan", "infinity", "input" or "modified". `function` is the name of the operation,
    and line `line` of `file` created it. `backward` says whether a backward pass was running.
    """

    cause: str
    function: str
    file: str
    line: int
    backward: bool


@contextlib.contextmanager
def detect_anomaly() -> Iterator[None]:
    """Raise AnomalyError at the first NaN or infinity, or when backward meets changed data.

    Put both the forward and the backward pass inside the block. A -inf that you pass in, as in an
    attention mask, is no anomaly.
    """
    watcher = current()
    while watcher and not isinstance(watcher, Detector):
        watcher = watcher.outer
    if watcher:  # an outer block does the work already
        yield
    else:
        with Detector():
            yield


@dataclass
class Node:
    """What is known of a Function call. It holds no Variable, so that graphs are still freed."""

    name: str
    place: tuple[str, int]
    fingerprints: list[Any] = field(default_factory=list)  # of the inputs, then the outputs

    def error(self, cause: str, event: str, values: list[str]) -> AnomalyError:
        file, line = self.place
        lines = [event, f'  File "{file}", line {line}']
        if source := linecache.getline(file, line).strip():
            lines.append(f"    {source}")
        lines += [f"  {value}" for value in values]
        error = AnomalyError("\n".join([*lines, _ADVICE[cause]]))
        error.cause, error.function, error.backward = cause, self.name, in_backward()
        error.file, error.line = file, line
        return error


class Detector(Watcher):
    """Checks every call, and the backward of every node that was created while it was active."""

    def __init__(self) -> None:
        self.nodes: weakref.WeakKeyDictionary[Function, Node] = weakref.WeakKeyDictionary()
        # For each backward that is running: its node, and the errors for using what has changed.
        self.running: list[tuple[Node, dict[Variable, AnomalyError]]] = []

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        for x in inputs:
            self.check_unchanged(x)
        place = self.running[-1][0].place if self.running else frames.caller()
        node = Node(type(f).__name__, place[:2] if place else ("<unknown>", 0))
        if Config.enable_backprop and f._differentiable:
            node.fingerprints = [_fingerprint(x) for x in inputs]

        # A backward is judged by its results, since it may mask a NaN of its own making. So may a
        # program: `where` and comparisons are how missing data is left out.
        checked = not (self.running or isinstance(f, Where | Mask))
        if checked and any(_has(xp.isnan, x) for x in inputs):
            event = f"{node.name} was given a NaN in its input data{_phase()}."
            raise node.error("input", event, _labelled(inputs))
        overflows: list[str] = []
        with np.errstate(all="ignore", over="call", divide="call", call=partial(_note, overflows)):
            outputs = super().apply(f, inputs)
        if checked:
            _check_outputs(node, inputs, outputs, bool(overflows))

        if f.inputs:
            node.fingerprints += [_fingerprint(y) for y in outputs]
            self.nodes[f] = node
        return outputs

    def backward(self, f: Function, gys: list[Any]) -> list[tuple[Variable, Variable]]:
        node = self.nodes.get(f)
        if node is None:
            return super().backward(f, gys)
        self.running.append((node, _changes(f, node)))
        try:
            # A user's backward may use arrays that its forward has kept, which we would not see.
            if not is_traceable(f):
                for x in self.running[-1][1]:
                    self.check_unchanged(x)
            with np.errstate(all="ignore"):
                pairs = super().backward(f, gys)
        finally:
            self.running.pop()
        for x, gx in pairs:
            if _has(_not_finite, gx):
                cause = "nan" if _has(xp.isnan, gx) else "infinity"
                if any(gy is not None and _has(_not_finite, gy) for gy in gys):
                    cause, event = (
                        "input",
                        f"The backward of {node.name} got a gy that is not finite.",
                    )
                else:
                    event = (
                        f"The backward of {node.name} made {_found(gx)} in the gradient of input "
                        f"{f.inputs.index(x)}."
                    )
                values = _labelled(f.inputs, gx) + _labelled(gys, gx, "gy")
                raise node.error(cause, event, values)
        return pairs

    def access_data(self, x: Variable) -> None:
        self.check_unchanged(x)
        super().access_data(x)

    def check_unchanged(self, x: Variable) -> None:
        """A change matters only if backward uses the value: a sum, for one, never does."""
        if self.running and x in self.running[-1][1]:
            raise self.running[-1][1][x]


def _check_outputs(
    node: Node, inputs: list[Variable], outputs: list[Variable], overflowed: bool
) -> None:
    for y in outputs:
        if not _has(_not_finite, y):
            continue
        cause = "nan" if _has(xp.isnan, y) else "infinity"
        if not overflowed and any(_has(xp.isinf, x) for x in inputs):
            if cause == "infinity" and not _has(_is_plus_infinity, y):
                continue  # a mask on its way to a softmax
            if any(x.creator is None and _has(_is_plus_infinity, x) for x in inputs):
                event = f"{node.name} was given an infinity in its input data{_phase()}."
                raise node.error("input", event, _labelled(inputs, y))
        raise node.error(cause, f"{node.name} made {_found(y)}{_phase()}.", _labelled(inputs, y))


def _changes(f: Function, node: Node) -> dict[Variable, AnomalyError]:
    """The error to raise for each input or output of f that has changed since forward."""
    values = {f"input {i}": x for i, x in enumerate(f.inputs)}
    values |= {f"output {i}": y() for i, y in enumerate(f.outputs)}
    changes = {}
    for (label, x), fingerprint in zip(values.items(), node.fingerprints):
        if x is not None and _fingerprint(x) != fingerprint:
            event = f"The data of {node.name}'s {label} changed between forward and backward."
            changes[x] = node.error("modified", event, [f"{label} now: {_described(x)}"])
    return changes


def _fingerprint(x: Variable) -> Any:
    """It goes by the values, so it makes no difference by which name or view they were changed."""
    return (x.shape, zlib.crc32(to_host(array_of(x)).tobytes())) if has_data(x) else None


def _note(events: list[str], event: str, flag: int) -> None:
    events.append(event)


def _has(test: Any, x: Variable) -> bool:
    return has_data(x) and x.dtype.kind in "fc" and bool(test(array_of(x)).any())


def _not_finite(array: Any) -> Any:
    return ~xp.isfinite(array)


def _is_plus_infinity(array: Any) -> Any:
    return xp.isinf(array) & (array != -xp.inf)


def _phase() -> str:
    if not in_backward():
        return ""
    return (
        " in a backward pass, either where gradients add up or for an operation from before the "
        "detect_anomaly block"
    )


def _worst(x: Variable) -> tuple[int, ...]:
    """The index of x's first NaN, or else of its first +inf, or else of its first -inf."""
    array = to_host(array_of(x))
    rank = 4 * np.isnan(array) + 2 * _is_plus_infinity(array) + np.isinf(array)
    return tuple(map(int, np.unravel_index(np.argmax(rank), array.shape)))


def _found(x: Variable) -> str:
    index = _worst(x)
    return f"{array_of(x)[index]}" + f" at element {index}" * bool(index)


def _labelled(xs: Sequence[Any], bad: Variable | None = None, word: str = "input") -> list[str]:
    return [f"{word} {i}: {_described(x, bad)}" for i, x in enumerate(xs) if x is not None]


def _described(x: Variable, bad: Variable | None = None) -> str:
    """x's values in brief, with the one in the place where `bad` is not finite."""
    if not has_data(x):
        return "None"
    array, name = to_host(array_of(x)), f"{x.name}, " if x.name else ""
    text = f"{name}{array.dtype} {array.shape}, "
    if array.size <= 6:
        return text + " ".join(str(array).split())
    finite = array[np.isfinite(array)]
    parts = [f"from {finite.min():.6g} to {finite.max():.6g}"] if finite.size else []
    if finite.size < array.size:
        parts.append(f"{array.size - finite.size} not finite, such as {_found(x)}")
    if bad is not None and bad.shape == x.shape:
        parts.append(f"{array[_worst(bad)]:.6g} at element {_worst(bad)}")
    return text + ", ".join(parts)

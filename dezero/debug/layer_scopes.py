"""Which call of which layer made each Function of a graph.

Calling a layer leaves no mark on the graph, which keeps calls cheap. But a layer remembers the
inputs and outputs of its last call. The Functions between those are that call, and an earlier call
is the same pattern of Functions on the same Parameters.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dezero.core import Function, Parameter, Variable
from dezero.core.extend import array_of, serial
from dezero.storage.keys import LayerBase, index


@dataclass(eq=False)
class LayerCall:
    """One call of a layer."""

    key: str
    layer: LayerBase
    inputs: list[Variable]
    innermost: bool = True  # whether none of the layers inside this one took part


Home = tuple[LayerCall, ...]  # the calls that were running, outermost first
Twins = dict[Function, Function]  # for each Function of the last call, its like in some call


def named_members(model: LayerBase) -> tuple[dict[Variable, str], dict[str, LayerBase]]:
    """The key of each Parameter, and the layers inside by key, each once and outer ones first."""
    slots, layers = index(model)
    first = {id(layer): key for key, layer in reversed(layers.items())}
    inside = {key: layer for key, layer in layers.items() if key and first[id(layer)] == key}
    return {slot.param: slot.keys[0] for slot in slots}, inside


def find_homes(layers: dict[str, LayerBase], functions: list[Function]) -> dict[Function, Home]:
    """The home of each of the functions, which must be in the order of their creation."""
    homes: dict[Function, Home] = dict.fromkeys(functions, ())
    by_type = defaultdict(list)
    for f in functions:
        by_type[type(f)].append(f)
    uses = Counter(x for f in functions for x in f.inputs)
    for key in sorted(layers, key=lambda key: key.count("/")):
        layer = layers[key]
        for twins in _calls(layer, by_type, uses):
            members = [f for f in twins.values() if f in homes]
            around = {homes[f] for f in members}
            if len(around) != 1:  # it is not in this graph, or would straddle another call
                continue
            (outer,) = around
            if outer and not key.startswith(outer[-1].key + "/"):
                continue
            if outer:
                outer[-1].innermost = False
            pairs = (pair for f, twin in twins.items() for pair in zip(f.inputs, twin.inputs))
            call = LayerCall(key, layer, [other for x, other in pairs if _is_input(x, layer)])
            homes.update(dict.fromkeys(members, (*outer, call)))
    return homes


def _calls(
    layer: LayerBase, by_type: dict[type, list[Function]], uses: Counter[Variable]
) -> Iterator[Twins]:
    last = _last_call(layer)
    yield {f: f for f in last}
    reads = Counter(x for f in last for x in f.inputs if isinstance(x, Parameter))
    if any(uses[param] > count for param, count in reads.items()):  # or it was the only call
        pattern = set(last)
        for end in by_type[type(last[-1])]:
            if end not in pattern:
                yield _match(pattern, last[-1], end)


def _living(references: Sequence[Any]) -> list[Any]:
    """What a layer's `inputs` or `outputs` still refer to. A subclass may have reused the names."""
    found = (r() for r in references if callable(r)) if isinstance(references, list) else ()
    return [value for value in found if value is not None]


def _is_input(x: Variable, layer: LayerBase) -> bool:
    """Whether the last call was given x, or the bare array that x was made from."""
    return any(
        x is given or (array_of(x) is given and not x.requires_grad)
        for given in _living(layer.inputs)
    )


def _last_call(layer: LayerBase) -> list[Function]:
    """The Functions of a layer's last call, oldest first."""
    inputs, own = _living(layer.inputs), set(layer.params())

    def is_foreign(x: Variable) -> bool:
        return isinstance(x, Parameter) and x not in own and not _is_input(x, layer)

    before = max((serial(x.creator) for x in inputs if getattr(x, "creator", None)), default=-1)
    found: set[Function] = set()
    pending = [y for y in _living(layer.outputs) if isinstance(y, Variable)]
    while pending:
        f = pending.pop().creator
        if f and f not in found and serial(f) > before and not any(map(is_foreign, f.inputs)):
            found.add(f)
            pending += f.inputs

    # What ran before an input was first read is a carried state or a keyword argument, unless it
    # only prepared the layer's own Parameters.
    start = min((serial(f) for f in found for x in f.inputs if _is_input(x, layer)), default=-1)
    call: dict[Function, None] = {}
    for f in sorted(found, key=serial):
        if serial(f) >= start or all(x in own or x.creator in call for x in f.inputs):
            call[f] = None
    return list(call)


def _match(pattern: set[Function], last: Function, end: Function) -> Twins:
    """The Functions that lead to `end` as those of the pattern lead to `last`, or none."""
    twins: Twins = {}
    pending: list[tuple[Function, Function | None]] = [(last, end)]
    shares_weights = False
    while pending:
        f, twin = pending.pop()
        if twin is None or type(twin) is not type(f) or len(twin.inputs) != len(f.inputs):
            return {}
        if f in twins:
            continue
        twins[f] = twin
        for x, other in zip(f.inputs, twin.inputs):
            if isinstance(x, Parameter):
                if other is not x:
                    return {}
                shares_weights = True
            elif x.creator and x.creator in pattern:
                pending.append((x.creator, other.creator))
    return twins if shares_weights else {}

"""Finding the scope of each Function in a graph: the layer calls inside which it was created.

To keep calls cheap, a layer records nothing in the graph. But it remembers the inputs and outputs
of its last call. The Functions between those are that call, and an earlier call is found by
matching the same pattern of Functions on the same Parameters.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from dezero.core import Function, Parameter, Variable, extend
from dezero.storage.keys import LayerBase, index


@dataclass(eq=False)
class LayerCall:
    """One call of a layer."""

    key: str
    layer: LayerBase
    inputs: list[Variable]
    innermost: bool = True  # whether it contains no other layer call


Scope = tuple[LayerCall, ...]  # nested calls, outermost first
Match = dict[Function, Function]  # from the Functions of a layer's last call to those of any call


def named_members(model: LayerBase) -> tuple[dict[Variable, str], dict[str, LayerBase]]:
    """The key of each Parameter, and the sublayers by key, each once and outer ones first."""
    slots, layers = index(model)
    first = {id(layer): key for key, layer in reversed(layers.items())}
    sublayers = {key: layer for key, layer in layers.items() if key and first[id(layer)] == key}
    return {slot.param: slot.keys[0] for slot in slots}, sublayers


def find_scopes(layers: dict[str, LayerBase], functions: list[Function]) -> dict[Function, Scope]:
    """The scope of each of the functions, which must be in order of creation."""
    scopes: dict[Function, Scope] = dict.fromkeys(functions, ())
    by_type = defaultdict(list)
    for f in functions:
        by_type[type(f)].append(f)
    uses = Counter(x for f in functions for x in f.inputs)
    for key in sorted(layers, key=lambda key: key.count("/")):
        layer = layers[key]
        for match in _calls(layer, by_type, uses):
            members = [f for f in match.values() if f in scopes]
            enclosing = {scopes[f] for f in members}
            if len(enclosing) != 1:  # the call is not in this graph, or overlaps another call
                continue
            (outer,) = enclosing
            if outer:
                if not key.startswith(outer[-1].key + "/"):
                    continue
                outer[-1].innermost = False
            pairs = (pair for f, g in match.items() for pair in zip(f.inputs, g.inputs))
            call = LayerCall(key, layer, [other for x, other in pairs if _is_input(x, layer)])
            scopes.update(dict.fromkeys(members, (*outer, call)))
    return scopes


def _calls(
    layer: LayerBase, by_type: dict[type, list[Function]], uses: Counter[Variable]
) -> Iterator[Match]:
    """A Match for the layer's last call, and one for each possible earlier call."""
    last = _last_call(layer)
    yield {f: f for f in last}
    reads = Counter(x for f in last for x in f.inputs if isinstance(x, Parameter))
    if any(uses[param] > count for param, count in reads.items()):  # otherwise it is the only call
        pattern = set(last)
        for end in by_type[type(last[-1])]:
            if end not in pattern:
                yield _match(pattern, last[-1], end)


def _dereference(references: Sequence[Any]) -> list[Any]:
    """The live objects in a layer's `inputs` or `outputs`. A subclass may reuse those names."""
    found = (r() for r in references if callable(r)) if isinstance(references, list) else ()
    return [value for value in found if value is not None]


def _is_input(x: Variable, layer: LayerBase) -> bool:
    """Whether the last call was given x, or the bare array that x was made from."""
    return any(
        x is given or (extend.array_of(x) is given and not x.requires_grad)
        for given in _dereference(layer.inputs)
    )


def _last_call(layer: LayerBase) -> list[Function]:
    """The Functions of a layer's last call, oldest first."""
    inputs, own = _dereference(layer.inputs), set(layer.params())

    def is_external(x: Variable) -> bool:
        return isinstance(x, Parameter) and x not in own and not _is_input(x, layer)

    before = max(
        (extend.serial(x.creator) for x in inputs if getattr(x, "creator", None)), default=-1
    )
    found: set[Function] = set()
    pending = [y for y in _dereference(layer.outputs) if isinstance(y, Variable)]
    while pending:
        f = pending.pop().creator
        if (
            f
            and f not in found
            and extend.serial(f) > before
            and not any(map(is_external, f.inputs))
        ):
            found.add(f)
            pending += f.inputs

    # A Function that ran before the first use of an input computed recurrent state or a keyword
    # argument, and is not part of the call, unless it only transformed the layer's own Parameters.
    start = min(
        (extend.serial(f) for f in found for x in f.inputs if _is_input(x, layer)), default=-1
    )
    call: dict[Function, None] = {}
    for f in sorted(found, key=extend.serial):
        if extend.serial(f) >= start or all(x in own or x.creator in call for x in f.inputs):
            call[f] = None
    return list(call)


def _match(pattern: set[Function], last: Function, end: Function) -> Match:
    """Match the pattern, which ends at `last`, with the graph that ends at `end`, or return {}."""
    match: Match = {}
    pending: list[tuple[Function, Function | None]] = [(last, end)]
    shares_weights = False
    while pending:
        f, g = pending.pop()
        if g is None or type(g) is not type(f) or len(g.inputs) != len(f.inputs):
            return {}
        if f in match:
            continue
        match[f] = g
        for x, other in zip(f.inputs, g.inputs):
            if isinstance(x, Parameter):
                if other is not x:
                    return {}
                shares_weights = True
            elif x.creator and x.creator in pattern:
                pending.append((x.creator, other.creator))
    return match if shares_weights else {}

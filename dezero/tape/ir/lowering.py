"""From a recording's Function calls to a program of array operations.

Each traceable Function runs its `forward` once more, on Symbols. So an operation is described only
once, and the tape needs no table of them. Other Functions stay opaque calls.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from dezero.backend import Array, on_gpu
from dezero.core import Config, Function, checks, extend
from dezero.tape.ir import addresses
from dezero.tape.ir.program import Buffer, Op, Program, View, constant, temporary
from dezero.tape.ir.symbols import Builder, Symbol, Unsupported
from dezero.tape.trace.recorder import Recording
from dezero.tape.trace.tracer import NumPyCall
from dezero.tracing.effects import Source, Update
from dezero.tracing.loop import Body, Loop
from dezero.tracing.trace import Call

_BAD_ARGUMENTS = (TypeError, ValueError, LookupError, AttributeError, OverflowError)


def lower(recording: Recording, persistent: Iterable[int], in_blocks: bool) -> Program:
    """The `persistent` external values are used in place, and the others become constants."""
    builder = Builder(in_blocks)
    inputs = [temporary(*recording.layouts[value]) for value in recording.inputs]
    symbols = dict(zip(recording.inputs, map(builder.symbol, inputs)))
    views = _in_place({value: recording.externals[value].array for value in persistent})
    for value, external in recording.externals.items():
        if value in views:
            symbols[value] = builder.symbol(views[value])
        else:  # copied, in case an Update writes to it; constant folding removes a needless copy
            view = constant(external.initial, gpu=on_gpu(external.array))
            symbols[value] = builder.symbol(view).copy()

    opaque = _lower_calls(builder, recording, symbols)
    return Program(
        builder.ops, inputs, [symbols[value].view for value in recording.outputs], opaque
    )


def lower_body(body: Body, inputs: list[View], in_blocks: bool) -> Program:
    """One step of a loop, on views of its inputs."""
    builder = Builder(in_blocks)
    symbols = dict(zip(body.inputs, map(builder.symbol, inputs)))
    opaque = _lower_calls(builder, body, symbols)
    outputs = [symbols[value].view for value in body.outputs]
    return Program(builder.ops, [x for x in inputs if x.buffer.memory is None], outputs, opaque)


def _lower_calls(
    builder: Builder, trace: Recording | Body, symbols: dict[int, Symbol]
) -> list[str]:
    """Emit the calls, and add their results to `symbols`. Return the names of the opaque ones."""
    opaque = []
    for number, (call, key) in enumerate(zip(trace.calls, trace.keys), 1):
        builder.origin, start, f = call.name, len(builder.ops), call.function
        xs = [None if value is None else symbols[value] for value in call.inputs]
        layouts = [trace.layouts[value] for value in call.outputs]
        builder.gpu = any(gpu for _, _, gpu in layouts)
        if isinstance(f, Loop) and can_lower(f):
            builder.ops.append(_loop(f, key, [x.view for x in xs if x is not None], call.name))
            ys = list(map(builder.symbol, builder.ops[-1].outs))
        else:
            ys = _traced(builder, f, xs, layouts)
        if not ys:
            ys = _opaque(builder, call, key, xs, layouts)
            opaque.append(call.name if isinstance(f, NumPyCall) else type(f).__name__)
        symbols.update(zip(call.outputs, ys))
        for op in builder.ops[start:] if isinstance(f, Update) else ():
            op.update = number
    return opaque


def can_lower(f: Loop) -> bool:
    """A loop with no step or with an empty array stays an opaque call."""
    return f.length > 0 and not any(0 in shape for shape, _, _ in f.body.layouts)


def _loop(f: Loop, key: Any, ins: list[View], origin: str) -> Op:
    """One operation for the whole loop. A later pass lowers its body."""
    outs, impure = tuple(temporary(*layout) for layout in f.layouts()[1]), _calls_unknown(f)
    return Op("loop", "loop", outs, tuple(ins), origin, f, key, effect=impure, impure=impure)


def lower_loop(f: Loop) -> Program:
    """A program of this loop alone."""
    inputs = [temporary(*layout) for layout in f.layouts()[0]]
    op = _loop(f, None, inputs, "Scan")
    return Program([op], inputs, list(op.outs))


def _calls_unknown(f: Function) -> bool:
    """Whether f is a user's Function, or a loop that has one."""
    if isinstance(f, Loop):
        return any(_calls_unknown(call.function) for call in f.body.calls)
    return not extend.is_traceable(f)


def _traced(builder: Builder, f: Function, xs: list[Any], layouts: list[Any]) -> list[Symbol]:
    """Emit f's operations and return its outputs. If f cannot be lowered, return none."""
    if not extend.is_traceable(f) or isinstance(f, Source | Loop):
        return []
    start, builder.renamed = len(builder.ops), []
    # Any other exception is a bug, except in a NumPy call, whose arguments the user has chosen.
    with suppress(Unsupported, *(_BAD_ARGUMENTS if isinstance(f, NumPyCall) else ())):
        if all(x is None or x.size for x in xs):
            result = f.forward(*xs)
            ys = list(result) if isinstance(result, tuple | list) else [result]
            if all(type(y) is Symbol for y in ys) and list(map(_layout, ys)) == layouts:
                return ys
    del builder.ops[start:]
    for storage, buffer in reversed(builder.renamed):
        storage[0] = buffer
    return []


def _layout(y: Symbol) -> tuple[Any, ...]:
    return y.shape, y.dtype, y.view.buffer.gpu


def _opaque(
    builder: Builder, call: Call, key: Any, xs: list[Any], layouts: list[Any]
) -> list[Symbol]:
    f, given = call.function, [x is not None for x in xs]
    # A user's forward may have side effects, and may keep an input, whose memory a replay reuses.
    is_unknown = _calls_unknown(f)
    is_temporary = [not x.view.buffer.persistent for x in xs if x is not None]
    copied = is_temporary if is_unknown and not isinstance(f, Update) else None

    def forward(*arrays: Array) -> Any:
        remaining = iter(arrays)
        if copied:
            remaining = iter([x.copy("K") if copy else x for x, copy in zip(arrays, copied)])
        xs = [next(remaining) if there else None for there in given]
        mode, Config.train = Config.train, call.train
        try:
            return f.forward(*xs)
        except Exception as error:
            raise checks.in_forward(error, f, xs) from None
        finally:
            Config.train = mode

    op = Op(
        "call",
        call.name,
        outs=tuple(temporary(*layout) for layout in layouts),
        ins=tuple(x.view for x in xs if x is not None),
        origin=call.name,
        function=forward if xs else f.forward,
        key=(key, tuple(given)),
        effect=not f._only_reads if isinstance(f, Source) else is_unknown,
        updates=isinstance(f, Update),
        impure=isinstance(f, Source) or is_unknown,
    )
    builder.ops.append(op)
    return [builder.symbol(view) for view in op.outs]


def _in_place(arrays: dict[int, Array]) -> dict[int, View]:
    """Views on existing arrays. Those that overlap share a buffer, so passes see the aliasing."""
    spans: list[list[Any]] = []  # each a device, two addresses, and the values between them
    found = sorted(
        (on_gpu(a), *addresses.bounds(a), value) for value, a in arrays.items() if a.size
    )
    for gpu, low, high, value in found:
        if spans and gpu == spans[-1][0] and low < spans[-1][2]:
            spans[-1][2] = max(spans[-1][2], high)
            spans[-1][3].append(value)
        else:
            spans.append([gpu, low, high, [value]])

    views = {}
    for gpu, low, high, values in spans:
        buffer = Buffer(high - low, addresses.span(low, high, [arrays[v] for v in values]), gpu=gpu)
        for value in values:
            a = arrays[value]
            views[value] = View(buffer, addresses.address(a) - low, a.shape, a.strides, a.dtype)
    return views

"""The Watcher that turns calls on one example into calls on a batch.

The program runs on the first example, so it and all `backward` methods see one example's shapes.
Each Variable that depends on the batch is such an example, and is paired with its batch. Outer
Watchers and outer graphs see only the calls on the batches, which are ordinary calls.
"""

import copy
import weakref
from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NoReturn

from dezero import backend, pytree
from dezero.calculus.batching import indexing, rules  # noqa: F401  (they fill the table)
from dezero.calculus.batching.call import Call, rule_for
from dezero.calculus.batching.settings import Settings
from dezero.calculus.definitions import by_definition, has_definition
from dezero.calculus.evaluation import new_input
from dezero.calculus.recomputation import Recomputed
from dezero.core import (
    Config,
    Function,
    Variable,
    autograd,
    constant,
    convert,
    extend,
    using_config,
)
from dezero.functions import BatchNorm, broadcast_to, stack
from dezero.functions.dropout import DropoutMask, Uniform
from dezero.functions.shape import unstack
from dezero.tracing.effects import Update
from dezero.tracing.watcher import Watcher, suspended

READS_VALUE = (
    "vmap: this Variable has a different value for each example, so it cannot be read, or be a "
    "condition, an axis or the bound of a slice. Write np.where(condition, a, b) for `if`, and "
    "compute with the Variable itself, not with .data, float or np.asarray. To index an array with "
    "it, write dezero.constant(array)[index], and for x[i : i + n], write x[i + np.arange(n)]. To "
    "see the values, return them."
)
ESCAPED = (
    "This Variable was made inside vmap, for one example, and cannot be used outside. Return it "
    "from the function instead of storing it. For gradients there, use dezero.gradient, not "
    "backward(), and clear the `.grad` that has been left."
)
WRITES_STATE = (
    "vmap: {} cannot keep a value for each example. Call the layer outside vmap, where it takes a "
    "batch itself, or pass the state explicitly, with L.RNNCell, L.LSTMCell or L.GRUCell."
)
WRITES_IN_PLACE = (
    "vmap: {} would write a different value for each example to one array. Run batch normalization "
    "under dezero.test_mode(), or use L.LayerNorm. Update weights outside vmap."
)
NOT_TWICE = (
    "vmap: {}.backward uses arrays, from .data or stored by forward, so its result cannot be "
    "differentiated again here. Compute with gy, self.inputs and self.outputs themselves."
)
_SHARED: Any = (None, None)  # instead of an example's `_batch`, which is its Watcher and its batch
_WRITING = (Update, BatchNorm)  # BatchNorm is refused before it starts to update its averages


class Example(Variable):
    """A Variable that holds the first example, and stands for a batch.

    It refuses reads itself, because no Watcher is active in a `forward`, which could otherwise
    read a batched value among its settings, such as the bound of a slice.
    """

    def _refuse(self, *_: Any) -> NoReturn:
        raise TypeError(READS_VALUE)

    data = property(_refuse, _refuse)
    __int__ = _refuse


class Batching(Watcher):
    """Inside this, the Variables from `example` stand for batches of `size` examples."""

    is_batching = True

    def __init__(self, size: int) -> None:
        self.size = size
        self._examples: list[weakref.ref[Variable]] = []
        self._linked: list[weakref.ref[Variable]] = []  # those that were given a creator
        # For a user's Function that has run in a loop: its node for each example.
        self._nodes: weakref.WeakKeyDictionary[Function, list[Function]] = (
            weakref.WeakKeyDictionary()
        )

    def example(self, batch: Variable) -> Variable:
        """A new leaf that stands for each item of the batch."""
        array = extend.array_of(batch)
        x = Variable(array[0, ...] if self.size else backend.zeros(array, array.shape[1:]) + 1)
        x.requires_grad = batch.requires_grad
        return self._paired(x, batch)

    def _paired(self, x: Any, batch: Variable) -> Variable:
        x.__class__, x._batch = Example, (self, batch)
        self._examples.append(weakref.ref(x))
        if x.creator:
            self._linked.append(self._examples[-1])
        return x  # type: ignore[no-any-return]

    def batch_of(self, x: Variable) -> Variable | None:
        """x's batch, or None if all the examples share x."""
        level, batch = getattr(x, "_batch", _SHARED)
        if level is not self:
            return None
        return constant(batch) if batch.requires_grad and not x.requires_grad else batch

    def collect(self, x: Variable) -> Variable:
        """x for every example. Call this where the Watcher itself is not active."""
        batch = self.batch_of(x)
        return broadcast_to(x, (self.size, *x.shape)) if batch is None else batch

    def __exit__(self, *exception: Any) -> None:
        super().__exit__(*exception)
        for reference in self._linked:
            if (x := reference()) is not None and x.creator is None:
                vars(x)["_batch"][1].unchain()  # as the program has unchained x

    def close(self) -> None:
        """Make the examples that are still alive unusable, since they hold one example's values."""
        for reference in self._examples:
            if (x := reference()) is not None:
                extend.invalidate(x, ESCAPED)
                del vars(x)["_batch"]

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        if type(f) in (DropoutMask, Uniform):  # a mask for each example, even for a shared input
            return [self.example(f(self.collect(*inputs)))]
        batches = list(map(self.batch_of, inputs))
        for batch in batches:
            if batch is not None:
                break
        else:
            return super().apply(f, inputs)
        if isinstance(f, _WRITING):
            raise RuntimeError(WRITES_IN_PLACE.format(type(f).__name__))

        settings = None if extend.is_traceable(f) else Settings(f)
        fresh = copy.copy(f) if settings else extend.unlinked_copy(f)
        Config._watcher = None  # the example's values are not part of any result
        try:
            ys = super().apply(f, inputs)
        finally:
            Config._watcher = self.outer
        if settings and (settings.filled() or settings.were_set(f, [*inputs, *ys])):
            _mark_as_storing(f)

        call = Call(fresh, inputs, batches, ys, self.size)
        rule = _recomputed if type(f) is Recomputed else rule_for(f)
        results = rule(call) if rule else None
        if results is None and has_definition(f):
            with using_config("_watcher", self):
                return by_definition(f, inputs)
        if f._num_saved:
            f._saved = ()  # these belong to the first example
        results = self._loop(f, call, settings) if results is None else results
        return list(map(self._paired, ys, results if isinstance(results, list) else [results]))

    def _loop(self, f: Function, c: Call, settings: Settings | None) -> list[Variable]:
        """Call the Function for each example, and stack the results."""
        if not self.size:
            return [constant(backend.zeros(extend.array_of(y), (0, *y.shape))) for y in c.ys]
        nodes, results = [], []
        # A user's backward may have to run on these nodes, so they need links.
        is_linked = f.inputs and settings
        filled = settings.filled() if settings else []
        for xs in self._by_example(c.xs):
            if is_linked:
                xs = [new_input(x) if own.requires_grad else x for x, own in zip(xs, c.xs)]
            nodes.append(settings.new_function(filled) if settings else copy.copy(c.f))
            results.append(pytree.leaves(nodes[-1](*xs)))
            if [y.shape for y in results[-1]] != [y.shape for y in c.ys]:
                name = getattr(f, "_operation", type(f).__name__)
                raise ValueError(indexing.VARYING_SHAPE.format(name))
        if settings:  # the first example may have stored just the values that were there before
            if any(name not in filled for name in settings.filled()):
                _mark_as_storing(f)
                return self._loop(f, c, settings)
            if any(settings.were_set(node, [*c.xs, *c.ys]) for node in nodes):
                _mark_as_storing(f)
        if is_linked:
            self._nodes[f] = nodes
        return [stack(ys) for ys in zip(*results)]

    def _by_example(self, xs: Sequence[Any]) -> list[Any]:
        batches = [None if x is None else self.batch_of(x) for x in xs]
        columns = [[x] * self.size if b is None else unstack(b) for x, b in zip(xs, batches)]
        return list(map(list, zip(*columns)))

    def backward(self, f: Function, gys: list[Any]) -> list[tuple[Variable, Variable]]:
        """A user's backward that works on arrays is run once for each example."""
        if extend.is_traceable(f):
            return super().backward(f, gys)
        if not any(x is not None and self._owns(x) for x in (*f.inputs, *gys)):
            return super().backward(f, gys)
        if not hasattr(f, "_stores_values"):
            try:
                return autograd.input_gradients(f, gys)
            except Exception:  # an error that has another cause comes again in the loop
                if f not in self._nodes and any(map(self._owns, f.inputs)):
                    raise
        with using_config("_watcher", self.outer):
            pairs = self._backward_in_loop(f, gys)
        with suspended():
            sources = [x for x in (*f.inputs, *gys) if x is not None]
            name = type(f).__name__
            return [
                (x, self._paired(NotTwice(name)(self.example(gx), *sources), gx)) for x, gx in pairs
            ]

    def _backward_in_loop(self, f: Function, gys: list[Any]) -> list[tuple[Variable, Variable]]:
        run = self.outer.backward if self.outer else autograd.input_gradients
        found: list[dict[Variable, Variable]] = []
        for node, own_gys in zip(self._nodes.get(f, [f] * self.size), self._by_example(gys)):
            node.needs, originals = f.needs, dict(zip(node.inputs, f.inputs))
            found.append({})
            for x, gx in run(node, own_gys):
                x = originals[x]
                found[-1][x] = found[-1][x] + gx if x in found[-1] else gx
        return [
            (x, stack([gxs[x] if x in gxs else convert.zeros_like(x) for gxs in found]))
            for x in dict.fromkeys(x for gxs in found for x in gxs)
        ]

    def _owns(self, x: Variable) -> bool:
        return getattr(x, "_batch", _SHARED)[0] is self

    def follows(self, x: Variable) -> bool:
        return self._owns(x) or super().follows(x)

    def access_data(self, x: Variable) -> None:
        if self._owns(x):  # and no longer an Example, since `functional_call` made it a Parameter
            raise TypeError(READS_VALUE)
        super().access_data(x)

    def write_state(self, layer: Any, name: str, value: Variable | None) -> None:
        if isinstance(value, Variable) and self._owns(value):
            raise RuntimeError(WRITES_STATE.format(f"{type(layer).__name__}.{name}"))
        super().write_state(layer, name, value)

    def to_float(self, x: Variable) -> Any:
        return x if self._owns(x) else super().to_float(x)

    def to_array(self, x: Variable) -> Any:
        return constant(x) if self._owns(x) else super().to_array(x)


def _mark_as_storing(f: Any) -> None:
    """Both `forward` and `backward` of this node must run once for each example."""
    f._kinds, f._stores_values = frozenset(), True


class NotTwice(Function, traceable=True):
    """The first input, which depends on the others in a way that is not known."""

    def __init__(self, name: str) -> None:
        self.name = name

    def forward(self, x: backend.Array, *sources: Any) -> backend.Array:
        return x

    def backward(self, gy: Variable) -> None:
        raise TypeError(NOT_TWICE.format(self.name))


def over_batch(
    function: Callable[..., Any], size: int, xs: Sequence[Any], batched: Sequence[bool]
) -> Any:
    """`function(*xs)` for each item of those xs that are `batched`, with its Variables stacked."""
    level = Batching(size)
    try:
        with level:
            ys = function(*[level.example(x) if b else x for x, b in zip(xs, batched)])
        ys = pytree.map(level.collect, ys, Variable)  # which also frees the examples' graph
    finally:
        level.close()
    return ys


def _recomputed(c: Call) -> Any:
    """Gradient checkpointing of a batch: the backward pass repeats the segment on all examples."""
    segment, count = c.f.segment, c.f.count
    batched = [batch is not None for batch in c.batches[count:]]
    whole = SimpleNamespace(
        results=segment.results,
        holomorphic=segment.holomorphic,
        run=lambda kept, size=c.size: over_batch(lambda *xs: segment.run(xs), size, kept, batched),
    )
    kept = [c.aligned(i, 0) for i in range(count, len(c.xs))]
    return Recomputed(whole)(*map(c.full, range(count)), *kept)  # type: ignore[arg-type]

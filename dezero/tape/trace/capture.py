"""Take one real step under a Recorder, and note what went into it and what came out."""

from collections.abc import Callable, Container, Sequence
from typing import Any

from dezero import frames
from dezero.core import Config, Variable, autograd
from dezero.core.extend import array_of, set_array
from dezero.tape import errors
from dezero.tape.guards.guards import Cell, Guards, checksums
from dezero.tape.guards.reachability import Reach
from dezero.tape.runtime import results
from dezero.tape.trace import signature
from dezero.tape.trace.recorder import Recorder
from dezero.tape.trace.tracer import Tracer, own_view, untracked


class Arguments:
    """The arguments of one call, taken apart. Calls with different keys never share a recording."""

    __slots__ = ("args", "key", "leaves", "options", "structure", "variables")

    def __init__(self, args: tuple[Any, ...], options: Any, fixed: Container[Variable]) -> None:
        self.args, self.options = args, options
        self.leaves: list[Any] = []
        self.variables: Sequence[Variable] = ()
        self.structure = more = None
        if args or options:
            self.structure = signature.flatten((args, options), self.leaves, fixed)
            self.variables = [x for x in self.leaves if isinstance(x, Variable)]
        if self.variables:  # each brings its gradient along
            grads = signature.flatten([x.grad for x in self.variables], self.leaves)
            more = grads, any(x.creator for x in self.variables)
        self.key = Config.train, Config.enable_backprop, self.structure, more


class Capture:
    """One recorded step.

    A replay's inputs are the arguments' leaves, and then those of the cells. Its outputs are the
    leaves of the `exit`: the result, the arguments' gradients, and the cells that were `written`.
    """

    def __init__(self, step: Callable[..., Any], roots: Sequence[tuple[str, Any]]) -> None:
        self._step, self._roots = step, [("the step", step), *roots]
        code = getattr(getattr(step, "func", step), "__code__", None)
        self._users_file = (
            code.co_filename if code and not code.co_filename.startswith(frames.PACKAGE) else ""
        )
        self.place = errors.place()  # where the tape is called, for a step that is no function
        if code and self._users_file:
            self.place = f"{code.co_filename}, line {code.co_firstlineno}"
        self.before = Reach(self._roots, self._users_file)

    def run(self, arguments: Arguments, fusing: bool) -> Any:
        """Take the step, and return its result in the form that a replay would."""
        sums = checksums(self.before)
        recorder = Recorder(fusing, self.before.random_state, self._users_file, self.place)
        self.recording = recording = recorder.recording
        has_graph = any(x.creator for x in arguments.variables)
        result = self._call(recorder, arguments)
        if has_graph and recorder.went_backward:
            recorder.refuse(errors.ARGUMENT_WITH_GRAPH, self.place)
        if recording.updated.intersection(recording.inputs):
            recorder.refuse(errors.CHANGES_ARGUMENT, self.place)

        self.guards = guards = Guards(self.before, sums, recorder, self._roots)
        result = self._note_outputs(recorder, result, arguments)
        self._note_inputs(recorder, arguments)
        guards.cells = []  # and so let go of the old state
        if recorder.drew and not guards.changed_by_step:  # lazy weights are drawn only once
            recorder.refuse(errors.RANDOM, self.place)
        self.refusal = recorder.refusal
        self.reached = {id(x) for x in self.before.variables}
        del self.before
        return result

    def _call(self, recorder: Recorder, arguments: Arguments) -> Any:
        """Each argument gets a view of its own, so that it is never taken for another array."""
        given, swapped = [], []
        for leaf in arguments.leaves:
            view = own_view(signature.array_of(leaf))
            recorder.recording.inputs.append(recorder.define(view))
            given.append(leaf if isinstance(leaf, Variable) else Tracer(recorder, view))
            if isinstance(leaf, Variable):
                swapped.append((leaf, array_of(leaf), view))
                set_array(leaf, view)
        structure = arguments.structure
        args, options = signature.rebuild(structure, iter(given)) if structure else ((), {})
        theirs = signature.containers((*arguments.args, *arguments.options.values()))
        copies = [(c, _items(c)) for c in signature.containers((*args, *options.values()))]
        originals = {id(copy): original for (copy, _), original in zip(copies, theirs)}
        try:
            with recorder:
                return self._step(*args, **options)
        finally:
            for x, array, view in reversed(swapped):
                if array_of(x) is view:
                    set_array(x, array)
                    recorder.alias(array, view)
            for copy, items in copies:
                if list(map(id, _items(copy))) != list(map(id, items)):
                    _write_back(copy, originals)
                    recorder.refuse(errors.CHANGES_CONTAINER, self.place)

    def _note_inputs(self, recorder: Recorder, arguments: Arguments) -> None:
        """What the step read from its cells seemed to be fixed arrays, but is inputs.

        An LSTM's h, for one, is a value from outside until it turns out that the step replaces it.
        """
        recording, leaves = recorder.recording, arguments.leaves.copy()
        self.cells: list[Cell] = []
        for place, then in self.guards.cells:
            if place.key == "grad" and then is not None and recorder.find(then) is None:
                self.cells.append(Cell(place, None))  # it was not read
                continue
            first = len(leaves)
            self.cells.append(Cell(place, signature.flatten(then, leaves)))
            for i, x in enumerate(leaves[first:], first):
                value = recorder.find(x)
                if value is None or any(x is earlier for earlier in leaves[:i]):
                    value = recorder.define(x)  # an input that nothing reads
                elif recording.outside.pop(value, None) is None or id(x) in self.guards.variables:
                    # The step has another way to that array, so we cannot tell which one it took.
                    self.guards.changed_by_step = place.label
                recording.inputs.append(value)

    def _note_outputs(self, recorder: Recorder, result: Any, arguments: Arguments) -> Any:
        self.written = [place for place, then in self.guards.cells if place.get() is not then]
        kept = [*(x.grad for x in arguments.variables), *(place.get() for place in self.written)]
        returned: list[Any] = []
        leaves: list[Any] = []
        self.result = signature.flatten(result, returned)
        self.kept = [signature.flatten(tree, leaves) for tree in kept]
        self.forms = [results.result_form(x, recorder.went_backward) for x in returned]
        self.forms += map(results.kept_form, leaves)
        positions: dict[int, int] = {}
        self.twins = [positions.setdefault(id(x), i) for i, x in enumerate(leaves)]
        self.recording.outputs = list(map(recorder.number, returned + leaves))
        makers = map(results.maker, self.forms)
        copies = (make(signature.array_of(x).copy()) for make, x in zip(makers, returned))
        return signature.rebuild(self.result, copies)

    def variables(self) -> dict[int, Variable]:
        """The Variables from outside that the step used, and the leaves of their graphs."""
        used = [x.variable for x in self.recording.outside.values() if x.variable is not None]
        behind = [x for f in autograd.ancestors(used) for x in f.inputs]
        return {id(x): x for x in (*used, *behind)}


def _items(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _write_back(copy: Any, originals: dict[int, Any]) -> None:
    """Give a caller's list or dict the contents of the copy that the step has changed."""

    def plain(item: Any) -> Any:
        return originals[id(item)] if id(item) in originals else untracked(item)

    original = originals[id(copy)]
    original.clear()
    if isinstance(copy, dict):
        original.update((key, plain(item)) for key, item in copy.items())
    else:
        original.extend(map(plain, copy))

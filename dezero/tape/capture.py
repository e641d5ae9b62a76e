"""Take one real step under a Recorder, and note what went into it and what came out."""

from collections.abc import Callable, Container, Sequence
from typing import Any

from dezero import graph
from dezero.config import Config
from dezero.core import Variable
from dezero.tape import refusals, results, trees
from dezero.tape.arguments import Tracked, own_view
from dezero.tape.guards import Cell, Guards, small_contents
from dezero.tape.reach import Reach
from dezero.tape.recording import Recorder


class Arguments:
    """The arguments of one call, taken apart. Calls with different keys never share a recording."""

    __slots__ = ("key", "leaves", "structure", "variables")

    def __init__(self, args: tuple[Any, ...], options: Any, fixed: Container[Variable]) -> None:
        self.leaves: list[Any] = []
        self.variables: Sequence[Variable] = ()
        self.structure = more = None
        if args or options:
            self.structure = trees.flatten((args, options), self.leaves, fixed)
            self.variables = [x for x in self.leaves if isinstance(x, Variable)]
        if self.variables:  # each brings its gradient along
            grads = trees.flatten([x.grad for x in self.variables], self.leaves)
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
        self._users_file = code.co_filename if code and not refusals.is_ours(code) else ""
        self.place = refusals.place()  # where the tape is called, for a step that is no function
        if code and self._users_file:
            self.place = f"{code.co_filename}, line {code.co_firstlineno}"
        self.before = Reach(self._roots, self._users_file)

    def run(self, arguments: Arguments, fusing: bool) -> Any:
        """Take the step, and return its result in the form that a replay would."""
        contents = small_contents(self.before)
        recorder = Recorder(fusing, self.before.random_state, self._users_file, self.place)
        self.recording = recording = recorder.recording
        has_graph = any(x.creator for x in arguments.variables)
        result, changed_arguments = self._call(recorder, arguments)
        if has_graph and recorder.went_backward:
            recorder.refuse(refusals.ARGUMENT_WITH_GRAPH, self.place)
        if recording.updated.intersection(recording.inputs):
            recorder.refuse(refusals.CHANGES_ARGUMENT, self.place)

        self.guards = guards = Guards(self.before, contents, recorder, self._roots)
        guards.changed_by_step = guards.changed_by_step or changed_arguments
        self._note_inputs(recorder)
        if recorder.drew and not guards.changed_by_step:  # lazy weights are drawn only once
            recorder.refuse(refusals.RANDOM, self.place)
        result = self._note_outputs(recorder, result, arguments)
        self.refusal = recorder.refusal
        self.reached = {id(x) for x in self.before.variables}
        del self.before
        return result

    def _call(self, recorder: Recorder, arguments: Arguments) -> tuple[Any, str | None]:
        """Each argument gets a view of its own, so that it is never taken for another array."""
        given, swapped = [], []
        for leaf in arguments.leaves:
            view = own_view(trees.array_of(leaf))
            recorder.recording.inputs.append(recorder.new_value(view))
            given.append(leaf if isinstance(leaf, Variable) else Tracked(recorder, view))
            if isinstance(leaf, Variable):
                swapped.append((leaf, leaf._data, view))
                leaf._data = view
        structure = arguments.structure
        args, options = trees.rebuild(structure, iter(given)) if structure else ((), {})
        as_given = trees.flatten((args, options), [])
        try:
            with recorder:
                result = self._step(*args, **options)
        finally:
            for x, array, view in reversed(swapped):
                if x._data is view:
                    x._data = array
                    recorder.alias(array, view)
        return result, None if trees.flatten((args, options), []) == as_given else "an argument"

    def _note_inputs(self, recorder: Recorder) -> None:
        """What the step read from its cells was no fixed array, but an input."""
        recording = recorder.recording
        self.cells: list[Cell] = []
        for place, then in self.guards.cells:
            leaves: list[Any] = []
            structure = trees.flatten(then, leaves)
            values = [recorder.known(x._data) for x in leaves]
            if place.key == "grad" and values == [None]:
                self.cells.append(Cell(place, None))
                continue
            self.cells.append(Cell(place, structure))
            for x, value in zip(leaves, values):
                shared = id(x) in self.guards.variables or value not in recording.outside
                if value is not None and shared:
                    self.guards.changed_by_step = place.label  # reads of it could mean the other
                recording.outside.pop(value, None)  # type: ignore[arg-type]
                recording.inputs.append(recorder.new_value(x._data) if value is None else value)

    def _note_outputs(self, recorder: Recorder, result: Any, arguments: Arguments) -> Any:
        now = [(place, place.get(), then) for place, then in self.guards.cells]
        self.written = [place for place, value, then in now if value is not then]
        kept = [*(x.grad for x in arguments.variables), *(place.get() for place in self.written)]
        leaves: list[Any] = []
        self.result = trees.flatten(result, leaves)
        self.forms = [results.form(x, warn=not recorder.went_backward) for x in leaves]
        copies = [results.make(f, trees.array_of(x).copy()) for f, x in zip(self.forms, leaves)]
        self.kept = []
        for tree in kept:  # one by one, since a Variable may be both returned and kept
            own: list[Any] = []
            self.kept.append(trees.flatten(tree, own))
            self.forms += map(results.kept_form, own)
            leaves += own
        for leaf in leaves:
            self.recording.outputs.append(recorder.value(getattr(leaf, "_stands_for", leaf)))
        self.guards.cells = []
        return trees.rebuild(self.result, iter(copies))

    def variables(self) -> dict[int, Variable]:
        """The Variables from outside that the step used, and the leaves of their graphs."""
        used = [x.variable for x in self.recording.outside.values() if x.variable is not None]
        behind = [x for y in used for f in graph.ancestors(y) for x in f.inputs]
        return {id(x): x for x in (*used, *behind)}

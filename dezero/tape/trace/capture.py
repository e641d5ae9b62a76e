"""Run one real step under a Recorder, and find its inputs, its outputs and its guards."""

import inspect
from collections.abc import Callable, Container, Sequence
from functools import partial
from types import MethodType
from typing import Any

from dezero import frames, pytree
from dezero.core import Config, Function, Variable, autograd, extend
from dezero.tape import errors
from dezero.tape.guards.guards import Guards
from dezero.tape.guards.reachability import Snapshot
from dezero.tape.runtime import results
from dezero.tape.trace import signature
from dezero.tape.trace.recorder import Recorder
from dezero.tape.trace.tracer import Tracer, new_view, unwrap
from dezero.tape.trace.undo import ForwardState, Undo


class Arguments:
    """The flattened arguments of one call. Calls with different keys never share a recording."""

    __slots__ = ("classes", "key", "leaves", "structure", "tree", "variables")

    def __init__(
        self,
        args: tuple[Any, ...],
        options: Any,
        static: Container[Variable],
        classes: Container[type],
    ) -> None:
        self.tree, self.classes = (args, options), classes  # see records.py
        self.leaves: list[Any] = []
        self.variables: Sequence[Variable] = ()
        self.structure = graph_key = None
        if args or options:
            self.structure = signature.flatten(self.tree, self.leaves, static, classes)
            self.variables = [x for x in self.leaves if isinstance(x, Variable)]
        if self.variables:  # their gradients are inputs too
            grads = signature.flatten([x.grad for x in self.variables], self.leaves)
            graph_key = grads, any(x.creator for x in self.variables)
        self.key = Config.train, Config.enable_backprop, self.structure, graph_key


class Capture:
    """One recorded step.

    Its inputs are the leaves of the arguments, and then those of the state. Its outputs are the
    leaves of the `result`, and then those of the `new_state`. The new state is the gradient of each
    Variable argument, and then a value for each of the `written` references.
    """

    def __init__(
        self,
        step: Callable[..., Any],
        tree: Any,
        classes: Container[type],
        extra_roots: Sequence[Variable],
    ) -> None:
        code = getattr(getattr(step, "func", step), "__code__", None)
        if code and not code.co_filename.startswith(frames.PACKAGE):
            step_file = code.co_filename
            self.location = f"{step_file}, line {code.co_firstlineno}"
        else:  # the step is not a function of the user's, so errors name the line that calls it
            step_file, self.location = "", errors.location()
        self._step = step
        roots: list[tuple[str, Any]] = [
            ("self" if isinstance(step, MethodType) else "the step", step)
        ]
        named = _by_parameter(step, *tree)
        for name, value in named.items():
            roots += [
                (name if x is value else f"{name}[...]", x)
                for x in signature.static_values(value, classes)
            ]
        roots += [(x.name or "a Variable", x) for x in extra_roots]
        self.before = Snapshot(roots, step_file, named.keys())

    def run(self, arguments: Arguments, fusing: bool, undo: Undo | None) -> Any:
        """Run the step, and return its result in the same form as a replay would."""
        recorder = Recorder(fusing, self.before, self.location, undo)
        self.recording = recording = recorder.recording
        forward_state = self._prepare_undo(undo, arguments) if undo else None
        has_graph = any(x.creator for x in arguments.variables)
        result = self._call(recorder, arguments)
        if has_graph and recorder.ran_backward:
            recorder.reject(errors.ARGUMENT_WITH_GRAPH, self.location)
        if recording.updated.intersection(recording.inputs):
            recorder.reject(errors.CHANGES_ARGUMENT, self.location)

        self.guards = guards = Guards(self.before, recorder)
        result = self._find_outputs(recorder, result, arguments)
        self._find_state_inputs(recorder, arguments)
        if undo and not (recorder.ran_unknown and forward_state and forward_state.has_changed()):
            self._complete_undo(undo, recorder)
        guards.old_state.clear()  # to free its memory
        if recorder.used_random and not guards.changed_by_step:  # lazy weights are drawn only once
            recorder.reject(errors.RANDOM, self.location)
        self.error = recorder.error
        self.reachable_ids = {id(x) for x in self.before.variables}
        del self.before
        return result

    def _prepare_undo(self, undo: Undo, arguments: Arguments) -> ForwardState:
        # The step adds to the gradients of its arguments and of its state.
        state = [old for reference, old in self.before.values.values() if reference.is_state]
        for x in [*arguments.variables, *pytree.leaves(state, Variable)]:
            undo.add(partial(setattr, x, "grad", x.grad))
        return ForwardState(self.before)

    def _complete_undo(self, undo: Undo, recorder: Recorder) -> None:
        changes = self.guards.changes
        undo.is_complete = not changes
        undo.leaves_only_caches = all(changes.values()) and not recorder.used_random
        for reference, old in self.guards.old_state:
            undo.add(partial(reference.set, old))
        for (_, name), (owner, first, _) in recorder.source_attributes.items():
            if vars(owner).get(name) is not first:
                undo.add(partial(setattr, owner, name, first))

    def _call(self, recorder: Recorder, arguments: Arguments) -> Any:
        """Call the step on new views, so that an argument is never mistaken for another array."""
        leaves, replaced = [], []
        for leaf in arguments.leaves:
            view = new_view(signature.array_of(leaf))
            recorder.recording.inputs.append(recorder.define(view))
            leaves.append(leaf if isinstance(leaf, Variable) else Tracer(recorder, view))
            if isinstance(leaf, Variable):
                replaced.append((leaf, extend.array_of(leaf), view))
                extend.set_array(leaf, view)
        structure = arguments.structure
        args, options = signature.rebuild(structure, iter(leaves)) if structure else ((), {})
        # The step gets copies of the caller's lists and dicts, and must not change them.
        copies = [
            (copy, _items(copy))
            for copy in signature.containers((args, options), arguments.classes)
        ]
        originals = dict(
            zip([id(c) for c, _ in copies], signature.containers(arguments.tree, arguments.classes))
        )
        try:
            with recorder:
                return self._step(*args, **options)
        finally:
            for x, array, view in reversed(replaced):
                if extend.array_of(x) is view:
                    extend.set_array(x, array)
                    if recorder.find(array) is None:  # x is still the same value
                        recorder.define(array, recorder.find(view))
            for copy, items in copies:
                if list(map(id, _items(copy))) != list(map(id, items)):
                    _write_back(copy, originals)
                    recorder.reject(errors.CHANGES_CONTAINER, self.location)

    def _find_state_inputs(self, recorder: Recorder, arguments: Arguments) -> None:
        """Turn the old state into inputs. It looked external until the step replaced it."""
        recording, guards, leaves = self.recording, self.guards, arguments.leaves.copy()
        for reference, old in guards.old_state:
            start = len(leaves)
            unread = reference.key == "grad" and old is not None and recorder.find(old) is None
            guards.state.append((reference, None if unread else signature.flatten(old, leaves)))
            for i, x in enumerate(leaves[start:], start):
                value = recorder.find(x)
                if value is None or any(x is earlier for earlier in leaves[:i]):
                    value = recorder.define(x)  # an input that nothing reads
                elif recording.externals.pop(value, None) is None or id(x) in guards.variable_ids:
                    # The step has two references to this array, and we cannot tell which it used.
                    guards.changes[reference.label] = False
                recording.inputs.append(value)

    def _find_outputs(self, recorder: Recorder, result: Any, arguments: Arguments) -> Any:
        """Number the outputs and find their forms. Return a copy of the result, with no graph."""
        self.written = [ref for ref, old in self.guards.old_state if ref.get() is not old]
        state = [*(x.grad for x in arguments.variables), *(ref.get() for ref in self.written)]
        returned: list[Any] = []
        stored: list[Any] = []
        self.result = signature.flatten(result, returned)
        self.num_results = len(returned)
        self.new_state = [signature.flatten(tree, stored) for tree in state]
        self.forms = [results.result_form(x, recorder.ran_backward) for x in returned]
        self.forms += map(results.state_form, stored)
        first: dict[int, int] = {}  # one Variable may be stored twice, and must then stay one
        self.state_indices = [first.setdefault(id(x), i) for i, x in enumerate(stored)]
        self.recording.outputs = list(map(recorder.number, returned + stored))
        converters = map(results.converter, self.forms)
        copies = (convert(signature.array_of(x).copy()) for convert, x in zip(converters, returned))
        return signature.rebuild(self.result, copies)

    def drop_functions(self) -> None:
        """Keep only what a comparison needs. A Function can hold a whole graph's arrays."""
        calls, placeholder = self.recording.calls, Function()
        calls[:] = [call._replace(function=placeholder) for call in calls]

    def external_variables(self) -> dict[int, Variable]:
        """The external Variables that the step used, and their ancestors, by id."""
        used = [x.variable for x in self.recording.externals.values() if x.variable is not None]
        ancestors = [x for f in autograd.ancestors(used) for x in f.inputs]
        return {id(x): x for x in (*used, *ancestors)}


def _by_parameter(step: Callable[..., Any], args: Any, options: Any) -> dict[str, Any]:
    """The arguments, by the names that the step's code has for them."""
    try:
        return inspect.signature(step).bind(*args, **options).arguments
    except (TypeError, ValueError):  # the call itself will report what is wrong
        return {"the arguments": (args, options)}


def _items(container: Any) -> list[Any]:
    return [*container, *container.values()] if isinstance(container, dict) else list(container)


def _write_back(copy: Any, originals: dict[int, Any]) -> None:
    """Give the caller's list or dict the contents of the copy that the step has changed."""

    def restore(item: Any) -> Any:
        return originals[id(item)] if id(item) in originals else unwrap(item)

    original = originals[id(copy)]
    original.clear()
    if isinstance(copy, dict):
        original.update((key, restore(item)) for key, item in copy.items())
    else:
        original.extend(map(restore, copy))

"""Guards: the checks that decide whether a recording still describes the step.

Snapshots from before and after the step put each reachable reference in one of four classes:

- It holds new Variables (`.grad`, an LSTM's h). This is state, which a replay reads and writes.
- A Source reads it (the learning rate). It may change freely.
- It is unchanged. It gets a guard, and the step is recorded again if it changes later.
- The step changed it (lazy weights, a counter). This recording can never be replayed.
"""

from typing import Any

import numpy as np

from dezero.core import Variable, extend
from dezero.tape import errors
from dezero.tape.guards.reachability import MISSING, Reference, Snapshot
from dezero.tape.trace import signature
from dezero.tape.trace.recorder import Recorder, checksum
from dezero.tape.trace.tracer import Tracer, unwrap

_SMALL = 1 << 16  # bytes; the contents of an array up to this size are always guarded
_SCALARS = (int, float, complex, str, bytes, np.generic)


def _is_unchanged(new: Any, old: Any) -> bool:
    if type(new) is type(old) is tuple and len(new) == len(old):  # such as a shape
        return new is old or all(map(_is_unchanged, new, old))
    return new is old or (type(new) is type(old) and isinstance(new, _SCALARS) and new == old)


def _leaves(tree: Any) -> list[Any]:
    leaves: list[Any] = []
    signature.flatten(tree, leaves)
    return leaves


class Guards:
    """The guards of a step that has just been recorded. `checksums` are from `before` it too."""

    def __init__(self, before: Snapshot, checksums: dict[int, Any], recorder: Recorder) -> None:
        self.old_state: list[tuple[Reference, Any]] = []  # the values before the step
        # Their signatures, which Capture adds. None means a gradient that exists but is not read.
        self.state: list[tuple[Reference, signature.Structure | None]] = []
        self.changed_by_step: str | None = None  # the label of something that the step changed
        self._before, self._recorder = before, recorder
        self._values: list[tuple[Reference, Any]] = []
        # An attribute that the step's own code reads needs a guard, even if Sources read it too.
        read = recorder.source_attributes.items()
        self._read_owners = {i for (i, name), (x, _, _) in read if before.could_read(x, name)}
        after = Snapshot(before.roots, before.step_file, self._classify, self._is_log)
        self.variable_ids = {id(x) for x in after.variables}
        self._sizes = list(after.sizes.values())
        self._sets = [(x, set(x), label) for x, _, label in self._sizes if isinstance(x, set)]
        for identity, (_, size, label) in after.sizes.items():
            if identity in before.sizes and before.sizes[identity][1] != size:
                self.changed_by_step = label

        self._contents: list[tuple[Any, bytes, str]] = []
        self._large_arrays: list[tuple[Any, str]] = []
        updated = recorder.updated_host_arrays()
        for array, label in after.arrays:
            if any(np.may_share_memory(array, other) for other in updated):
                continue
            if array.nbytes <= _SMALL:
                self._contents.append((array, array.tobytes(), label))
            else:
                self._large_arrays.append((array, label))
            if id(array) in checksums and checksums[id(array)] != checksum(array):
                self.changed_by_step = label
        self._contents += [(mask, mask.tobytes(), "a boolean index") for mask in recorder.masks]
        self._fast_check = self._compile_fast_check()
        del self._before, self._recorder

    def _classify(self, reference: Reference, new: Any) -> bool:
        """Put a reference in its class, and return whether the search should stop at it."""
        recorder = self._recorder
        _, old = self._before.values.get(reference.identity, (reference, MISSING))
        if reference.identity in recorder.source_attributes:
            owner, first, _ = recorder.source_attributes[reference.identity]
            if old is not MISSING and not _is_unchanged(first, old):
                reason = errors.SETS_SETTING.format(name=reference.key, owner=type(owner).__name__)
                recorder.reject(reason, recorder.step_location)
            if id(owner) not in self._read_owners:
                return True
        is_state = reference.is_state and old is not MISSING
        if not is_state and not _is_unchanged(new, old):
            leaves = _leaves(old) + _leaves(new)
            if old is not MISSING and leaves and all(isinstance(x, Variable) for x in leaves):
                is_state = True
            else:
                self.changed_by_step = reference.label
            if any(type(x) is Tracer for x in _leaves(new)):
                reference.set(unwrap(new))
        if is_state:
            self.old_state.append((reference, old))
        else:
            self._values.append((reference, new))
        return is_state

    def _is_log(self, container: Any, label: str) -> bool:
        """Whether the step only appends numbers or text to a list. A replay omits that."""
        _, size, _ = self._before.sizes.get(id(container), (None, len(container), ""))
        if isinstance(container, dict | set) or len(container) <= size:
            return False
        if _leaves(list(container)[size:]):
            reason = errors.KEEPS_RESULTS.format(name=label)
            self._recorder.reject(reason, self._recorder.step_location)
            return False
        return all(isinstance(x, (*_SCALARS, tuple, type(None))) for x in container)

    def guard_large_arrays(self) -> None:
        """Compare the contents of large arrays too, before each replay."""
        self._contents += [(array, array.tobytes(), label) for array, label in self._large_arrays]

    def _compile_fast_check(self) -> Any:
        """Check all lengths and identities in one expression, which is faster than a loop."""
        terms = ["True"]
        names: dict[str, Any] = {}
        for i, (container, size, _) in enumerate(self._sizes):
            names[f"c{i}"] = container
            terms.append(f"len(c{i}) == {size}")
        for i, (ref, value) in enumerate(self._values):
            names |= {f"o{i}": ref.owner, f"k{i}": ref.key, f"v{i}": value}
            is_attribute = not ref.is_item and ref.key.isidentifier() and value is not MISSING
            terms.append(f"o{i}.{ref.key} is v{i}" if is_attribute else f"o{i}[k{i}] is v{i}")
        return eval(f"lambda: {' and '.join(terms)}", names)

    def is_obsolete(self) -> bool:
        """Whether the array of a guarded Variable has been replaced."""
        return any(
            ref.key == extend.ARRAY_FIELD and ref.get() is not old for ref, old in self._values
        )

    def broken(self) -> str | None:
        """The label of something that has changed since the recording, or None."""
        for array, contents, label in self._contents:
            if array.tobytes() != contents:
                return label
        for current, members, label in self._sets:
            if current != members:
                return label
        try:
            if self._fast_check():
                return None
        except Exception:  # something was deleted, and the slow check below finds what
            pass
        for container, size, label in self._sizes:
            if len(container) != size:
                return label
        return next((r.label for r, old in self._values if not _is_unchanged(r.get(), old)), None)

    def read_state(self, leaves: list[Any]) -> str | None:
        """Append the state to `leaves`. Return the label of a part with a new signature, if any."""
        for reference, structure in self.state:
            value = reference.get()
            if structure is None or structure is signature.NONE:
                if (value is None) != (structure is signature.NONE):
                    return reference.label
            elif signature.flatten(value, leaves) != structure:
                return reference.label
        return None

"""Guards: the checks that decide whether a recording still describes the step.

Snapshots from before and after the step put each reachable reference in one of four classes:

- It holds new Variables (`.grad`, an LSTM's h). This is state, which a replay reads and writes.
- A Source reads it (the learning rate). It may change freely.
- It is unchanged. It gets a guard, and the step is recorded again if it changes later.
- The step changed it (lazy weights, a counter). This recording can never be replayed.
"""

import keyword
from collections.abc import Collection, Sequence
from typing import Any

import numpy as np

from dezero.backend import Array
from dezero.core import Variable, extend
from dezero.tape import errors
from dezero.tape.guards.bytecode import ANY
from dezero.tape.guards.reachability import Snapshot
from dezero.tape.guards.references import MISSING, SCALARS, SMALL, Reference, is_unchanged
from dezero.tape.trace import signature
from dezero.tape.trace.recorder import Recorder, checksum, overlaps
from dezero.tape.trace.tracer import Tracer, unwrap
from dezero.tracing.effects import Counter

_LARGE = 8192  # elements; a larger constant, even a uniform one, may come from a large array
_HUGE = 1 << 24  # bytes of an array that takes too long to compare before each replay


def _is_equal(container: Any, copy: Any) -> bool:
    try:
        return bool(copy == container)  # which is fast while the items are the same objects
    except ValueError:  # an array has been replaced
        return False


def _is_uniform(array: Array) -> bool:
    return bool((array == array.flat[0]).all())


def _has_statistic(array: Array, numbers: Collection[Any]) -> bool:
    """Whether one of the numbers, or its reciprocal, is a usual statistic of a large array."""
    if not numbers or array.nbytes <= SMALL or array.dtype.kind not in "biuf":
        return False
    reductions = (np.sum, np.mean, np.std, np.max, np.min, np.count_nonzero, np.linalg.norm)
    with np.errstate(all="ignore"):
        statistics = np.array([reduce(array) for reduce in reductions], np.float64)
        found = np.array([*numbers], np.float64)[:, None]
        return bool(np.isclose(statistics, [found, 1 / found], rtol=1e-5, atol=0).any())


def _is_identifier(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)


def _leaves(tree: Any) -> list[Any]:
    leaves: list[Any] = []
    signature.flatten(tree, leaves)
    return leaves


class Guards:
    """The guards of a step that has just been recorded."""

    def __init__(self, before: Snapshot, recorder: Recorder) -> None:
        self.old_state: list[tuple[Reference, Any]] = []  # the values before the step
        # Their signatures, which Capture adds. None means a gradient that exists but is not read.
        self.state: list[tuple[Reference, signature.Structure | None]] = []
        # The labels of what the step changed, each with whether that only set up a new object.
        self.changes: dict[str, bool] = {recorder.caught: False} if recorder.caught else {}
        self._before, self._recorder = before, recorder
        self._values: list[tuple[Reference, Any]] = []
        self._also_read = self._read_by_step()
        after = Snapshot(
            before.roots, before.step_file, before.parameters, self._classify, self._is_log
        )
        self.opaque = after.opaque  # the labels of what the step can read, but no guard can check
        self.variable_ids = {id(x) for x in after.variables}
        self._sizes = list(after.sizes.values())
        self._copies, self._absent = list(after.copies().values()), after.absent()
        for identity, (_, size, label) in after.sizes.items():
            # A new item or attribute has been classified already, and a deleted one has not.
            if identity in before.sizes and before.sizes[identity][1] > size:
                self.changes[label] = False

        for container, copy, label in recorder.copies_before.values():
            if id(container) in after.sizes and not _is_equal(container, copy):
                self.changes[label] = False
        self._guard_arrays(after, recorder)
        self._fast_check: Any = None  # compiled when it is first needed, once `state` is complete
        del self._before, self._recorder

    @property
    def changed_by_step(self) -> str | None:
        return next(reversed(self.changes), None)

    def _read_by_step(self) -> set[tuple[int, str]]:
        """The attributes of Sources that the step's own code reads too. Those need a guard."""
        uses, attributes = self._before.uses, self._recorder.source_attributes
        found = self._recorder.counters_read.copy()
        for (identity, name), (owner, _, _) in attributes.items():
            # A Counter reports each read, except through `vars`. The others are judged by the code.
            is_counter = isinstance(getattr(type(owner), name, None), Counter)
            if uses.could_read(owner, ANY if is_counter else name):
                is_property = name not in vars(owner)  # which may read any of the others
                found |= {
                    k for k in attributes if k[0] == identity and (is_property or k[1] == name)
                }
        return found

    def _guard_arrays(self, after: Snapshot, recorder: Recorder) -> None:
        """Guard the contents of arrays, since the step may have computed constants from them."""
        self._contents = [(mask, mask.tobytes(), "a boolean index") for mask in recorder.masks]
        self._large_arrays: list[tuple[Any, str]] = []
        updated, operands = recorder.updated_host_arrays(), recorder.bare_operands.values()
        for array, label in after.arrays:
            if id(array) in recorder.checksums and recorder.checksums[id(array)] != checksum(array):
                self.changes[label] = False
            # A replay reads an operation's input again. It cannot repeat any other use.
            is_used = after.uses.could_read_contents(array)
            is_read = (is_used and not overlaps(array, operands)) or after.uses.computes_from(array)
            is_read = is_read or (is_used and _has_statistic(array, recorder.numpy_scalars))
            if overlaps(array, updated):
                if is_read:
                    self.opaque.append(f"{label}, which shares memory with an updated weight")
            elif is_read and array.nbytes > _HUGE:
                self.opaque.append(f"{label}, which is too large to compare at each step")
            elif is_read or array.nbytes <= SMALL:
                self._contents.append((array, array.tobytes(), label))
            else:
                self._large_arrays.append((array, label))

    def _classify(self, reference: Reference, new: Any) -> bool:
        """Put a reference in its class, and return whether the search should stop at it."""
        recorder = self._recorder
        _, old = self._before.values.get(reference.identity, (reference, MISSING))
        if reference.identity in recorder.source_attributes:
            owner, first, _ = recorder.source_attributes[reference.identity]
            if old is not MISSING and not is_unchanged(first, old):
                reason = errors.SETS_SETTING.format(name=reference.key, owner=type(owner).__name__)
                recorder.reject(reason, recorder.step_location)
            if reference.identity not in self._also_read:
                return True
        is_state = reference.is_state and old is not MISSING
        if not is_state and not is_unchanged(new, old):
            leaves = _leaves(old) + _leaves(new)
            if old is not MISSING and leaves and all(isinstance(x, Variable) for x in leaves):
                is_state = True
            else:
                is_update = isinstance(old, (*SCALARS, np.ndarray)) or type(reference.key) is int
                self.changes[reference.label] = not is_update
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
        if not self._before.uses.only_appends(container):
            return False
        return all(isinstance(x, (*SCALARS, tuple, type(None))) for x in container)

    def guard_sources(self, constants: Sequence[Array]) -> None:
        """Compare the remaining large arrays too, if the step may have made constants from them."""
        constants = [x for x in constants if x.size > 1]
        # dezero's own constants, such as an initial state, are uniform and rarely large.
        any_source = any(x.size > _LARGE or not _is_uniform(x) for x in constants)
        for array, label in self._large_arrays if constants else ():
            if any_source or _is_uniform(array):
                self._contents.append((array, array.tobytes(), label))

    def _compile_fast_check(self) -> Any:
        """Check lengths, names and identities in one expression, which is faster than a loop."""
        terms = ["True"]
        names: dict[str, Any] = {"is_unchanged": is_unchanged}
        for i, (container, size, _) in enumerate(self._sizes):
            names[f"c{i}"] = container
            terms.append(f"len(c{i}) == {size}")
        for i, (scope, absent, _) in enumerate(self._absent):
            names[f"s{i}"], names[f"a{i}"] = scope, absent
            few = " and ".join(f"{name!r} not in s{i}" for name in absent)
            terms.append(few if len(absent) <= 8 else f"a{i}.isdisjoint(s{i})")
        for i, (ref, value) in enumerate(self._values):
            owner = vars(ref.owner) if ref.kind == "member" else ref.owner
            names |= {f"o{i}": owner, f"k{i}": ref.key, f"v{i}": value, f"r{i}": ref}
            if value is not MISSING and ref.kind in ("item", "member"):
                terms.append(f"o{i}[k{i}] is v{i}")
            elif value is not MISSING and ref.kind == "attribute" and _is_identifier(ref.key):
                terms.append(f"o{i}.{ref.key} is v{i}")
            elif ref.key is type:
                terms.append(f"type(o{i}) is v{i}")
            else:
                terms.append(f"is_unchanged(r{i}.get(), v{i})")
        for i, (ref, structure) in enumerate(self.state):
            if structure is None or structure is signature.NONE:
                names[f"g{i}"] = ref.owner if ref.key == "grad" and ref.kind == "attribute" else ref
                value = f"g{i}.get()" if names[f"g{i}"] is ref else f"g{i}.grad"
                terms.append(f"{value} is {'not ' * (structure is None)}None")
        self._state_arrays = [pair for pair in self.state if pair[1] not in (None, signature.NONE)]
        return eval(f"lambda: {' and '.join(terms)}", names)

    def is_obsolete(self) -> bool:
        """Whether the array of a guarded Variable has been replaced."""
        return any(
            ref.key == extend.ARRAY_FIELD and ref.get() is not old for ref, old in self._values
        )

    def check(self, leaves: list[Any]) -> str | None:
        """Append the state to `leaves`. Return the label of something that has changed, or None."""
        for array, contents, label in self._contents:
            if array.tobytes() != contents:
                return label
        for container, copy, label in self._copies:
            if not _is_equal(container, copy):
                return label
        self._fast_check = self._fast_check or self._compile_fast_check()
        try:
            is_same = self._fast_check()
        except Exception:  # something was deleted, and the slow check finds what
            is_same = False
        if not is_same and (change := self._slow_check()):
            return change
        for reference, structure in self._state_arrays:
            if signature.flatten(reference.get(), leaves) != structure:
                return reference.label
        return None

    def _slow_check(self) -> str | None:
        for container, size, label in self._sizes:
            if len(container) != size:
                return label
        for scope, absent, prefix in self._absent:
            if appeared := absent.intersection(scope):
                return prefix + min(appeared)
        for reference, old in self._values:
            if not is_unchanged(reference.get(), old):
                return reference.label
        for reference, structure in self.state:
            is_none = reference.get() is None
            if structure in (None, signature.NONE) and is_none != (structure is signature.NONE):
                return reference.label
        return None

"""The gradient check: it compares backpropagation with finite differences, to any order.

Derivative k + 1 of f is the first derivative of derivative k, so one comparison serves all orders.
"""

import pickle
from collections.abc import Callable
from typing import Any

import numpy as np

from dezero import pytree
from dezero.backend.devices import is_array, use_device
from dezero.core import Variable, extend, lift, using_config
from dezero.debug.diagnosis import Diagnosis, InputTrace, diagnose, find_array_backward
from dezero.debug.probing import Probe, host_copy, restoring
from dezero.tracing import watcher

Label = tuple[int | None, str | None]  # the position and the name of an input of f


class GradcheckError(AssertionError):
    """A failure of `gradcheck`. An attribute that does not apply is None.

    `cause` is a short fixed word, such as "sign", and `function` the name of the incorrect
    Function. `order` says which derivative is wrong, `input` the position of f's input, `element`
    the index of the worst element. There, backward gave `actual` and finite differences `expected`.
    For a complex element these are the real or the imaginary part, as the message says.
    """

    cause: str
    order: int
    function: str | None = None
    input: int | None = None
    element: tuple[int, ...] | None = None
    actual: float | None = None
    expected: float | None = None


def gradcheck(f: Callable[..., Any], *inputs: Any, order: int = 2) -> bool:
    """Check the derivatives of `f(*inputs)` up to `order`. Return True, or raise GradcheckError.

    Real and complex numbers, arrays of them and Variables are differentiated, in double precision.
    Integers, constants and anything else are passed unchanged. f receives each Variable itself, not
    a copy, so a model's Parameters can be inputs. The check does not change inputs, gradients,
    running statistics, recurrent state or NumPy's global random state.
    """
    if not isinstance(order, int | np.integer) or order < 1:
        raise ValueError(f"gradcheck: order is {order!r}. Give a whole number, 1 or more.")
    if watcher.in_vmap():
        raise RuntimeError("gradcheck cannot run inside vmap. Write gradcheck(vmap(f), batch).")
    arguments = [_argument(x, position) for position, x in enumerate(inputs)]
    positions: dict[Variable, int] = {}
    for position, x in enumerate(arguments):
        if isinstance(x, Variable) and x.requires_grad and x.dtype.kind in "fc":
            positions.setdefault(x, position)
    variables = [x for x in positions if np.isfinite(host_copy(x)).any()]
    if not variables:
        raise ValueError(
            "gradcheck has nothing to check: integers, constants and inputs without a finite "
            "number are not differentiated. Give floats, such as 2.0 rather than 2."
        )

    def function(_: list[Variable]) -> list[Variable]:
        ys = [lift(y) for y in pytree.leaves(f(*arguments)) if y is not None]
        if not any(y.size for y in ys):
            raise ValueError("gradcheck: f returned no number. Return one or more Variables.")
        return ys

    labels: list[Label] = [(positions[x], x.name) for x in variables]
    device = "gpu" if any(map(extend.is_on_gpu, variables)) else "cpu"
    with (
        restoring(variables),
        use_device(device),
        using_config("enable_backprop", True),
        watcher.suspended(),  # a step may leave f's domain, which `detect_anomaly` must not report
        np.errstate(all="ignore"),
    ):
        probe = Probe(function, [host_copy(x) for x in variables], variables)
        _check_preconditions(probe)
        for k in range(1, order + 1):
            probe = probe.derivative() if k > 1 else probe
            _compare(probe, labels, k, create_graph=False)
            _compare(probe, labels, k, create_graph=True, allow_arrays=k == order)
    return True


def _argument(x: Any, position: int) -> Any:
    """The argument that f receives for x. Floats become a Variable."""
    if _holds_floats(x):
        x = Variable(x)
    if isinstance(x, Variable) and not extend.has_data(x):
        raise ValueError(
            f"gradcheck: input {position} holds no numbers. Give floats; if it is a weight "
            "that has no values yet, call the model once first."
        )
    return x


def _holds_floats(x: Any) -> bool:
    if isinstance(x, list):
        return any(map(_holds_floats, x))
    if is_array(x):
        return x.dtype.kind in "fc"
    return isinstance(x, float | complex | np.inexact)


def _check_preconditions(probe: Probe) -> None:
    """Raise unless f is finite and deterministic, and uses an input."""
    if not all(np.isfinite(y).all() for y in probe.values):
        raise _error(Diagnosis("nonfinite", detail="f's result"), 1)
    for _ in range(30):  # a small dropout mask can be the same many times by chance
        before = pickle.dumps(np.random.get_state(legacy=False))
        with InputTrace() as trace:
            xs, ys = probe.run(probe.point)
        if not all(np.array_equal(host_copy(y), first) for y, first in zip(ys, probe.values)):
            raise _error(Diagnosis("random"), 1)
        if before == pickle.dumps(np.random.get_state(legacy=False)):
            break
    if not {*trace.used, *ys} & set(xs):
        raise ValueError(
            "gradcheck has nothing to check: f uses none of its inputs. Compute the result "
            "inside f, from the Variables that it is given."
        )


def _compare(
    probe: Probe, labels: list[Label], order: int, create_graph: bool, allow_arrays: bool = False
) -> None:
    """Raise if the gradient of `probe` is wrong. With `allow_arrays`, it needs no graph."""
    try:
        mismatch = probe.find_mismatch(create_graph)
    except Exception as cause:
        if create_graph and (name := find_array_backward(probe)):
            if allow_arrays:
                return
            diagnosis, order = Diagnosis("data", name, detail=order), order + 1
        else:
            diagnosis = diagnose(probe, 1, create_graph)
            if diagnosis.function is None:
                raise
        raise _error(diagnosis, order, _failing_input(probe, labels, order)) from cause
    if mismatch is None:
        return
    diagnosis = Diagnosis("kink") if mismatch.is_kink() else diagnose(probe, order, create_graph)
    if not np.isfinite(mismatch.actual) and diagnosis.cause == "cut":
        diagnosis = Diagnosis("nonfinite", detail="The gradient")

    array = probe.point[mismatch.position]
    index, part = mismatch.index, ""
    if np.iscomplexobj(array):
        index, part = index // 2, f"as the {'imaginary' if index % 2 else 'real'} part "
    element = tuple(map(int, np.unravel_index(index, array.shape)))
    is_input = mismatch.position < len(labels)  # otherwise it is an output weight, a gy
    place = f"at element {element}, where the input is {array[element]:.6g}"
    evidence = (
        f"With random output weights{' and create_graph=True' * create_graph}, "
        f"backward gives {mismatch.actual:.7g} and finite differences give {mismatch.expected:.7g} "
        f"{part}{place if is_input else f'for the derivative by element {element} of gy'}."
    )
    label = labels[mismatch.position] if is_input else _failing_input(probe, labels, order)
    error = _error(diagnosis, order, label, evidence)
    error.element = element if is_input else None
    error.actual, error.expected = mismatch.actual, mismatch.expected
    raise error


def _failing_input(probe: Probe, labels: list[Label], order: int) -> Label:
    """The first input of f whose gradient cannot be computed, or differentiated up to `order`."""
    while probe.parent:
        probe = probe.parent
    for i, label in enumerate(labels):
        try:
            if order == 1:
                probe.gradients(create_graph=False, only=slice(i, i + 1))
                continue
            derivative = probe.derivative(only=slice(i, i + 1))
            for _ in range(2, order):
                derivative = derivative.derivative()
            if derivative.find_mismatch(create_graph=False):
                return label
        except Exception:
            return label
    return None, None


def _error(
    diagnosis: Diagnosis, order: int, label: Label = (None, None), evidence: str = ""
) -> GradcheckError:
    position, name = label
    where = "" if position is None else f" for input {position}" + f" ({name})" * bool(name)
    lines = [f"gradcheck failed at order {order}{where}.", evidence, str(diagnosis)]
    error = GradcheckError("\n".join(filter(None, lines)))
    error.cause, error.function = diagnosis.cause, diagnosis.function
    error.order, error.input = order, position
    return error

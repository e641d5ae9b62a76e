"""What the engine says when it is misused, kept here so that `core` reads without interruption."""

import inspect
import warnings
from collections.abc import Sequence
from typing import Any

from numpy.exceptions import AxisError

from dezero.devices import on_gpu

BROADCASTING = (
    "Shapes are lined up from the right, and each pair of sizes must be equal or hold a 1: "
    "reshape an input so that they do."
)
PRODUCT = (
    "The left input's last axis must be as long as the right one's second to last (or only) axis, "
    "and leading axes must broadcast: transpose or reshape one. To scale by a number, use *."
)
RESHAPING = "Give a shape with as many elements as the input; one size may be -1."
AXES = "Name axes that the input has, each once: from 0 to ndim - 1, or from -1 for the last."
INDEXING = "Index with integers, slices, or integer or boolean arrays that fit the axes."
MOVING = (
    "Put both on one device: a Variable, a model or a loader with to_gpu() or to_cpu(), an array "
    "with dezero.cuda.as_cupy or as_numpy."
)


def listed(arrays: Sequence[Any]) -> str:
    """The shapes of some arrays or Variables, for a message."""
    return " and ".join("None" if x is None else str(x.shape) for x in arrays)


def in_forward(error: Exception, f: Any, arrays: Sequence[Any]) -> Exception:
    """`error`, now naming the Function that it came from and the shapes that it was given."""
    name = getattr(f, "_operation", type(f).__name__)  # a check goes by the name of its caller
    if mixed := _mixed_devices(name, f, arrays):
        return mixed
    where = f"{name} failed on input of shape {listed(arrays)}"
    if type(error) in (ValueError, IndexError, AxisError):
        return type(error)(f"{where}: {str(error).rstrip(' .')}. {f._remedy}".rstrip())
    error.add_note(where)  # we cannot know how to build another exception of this type
    return error


def _mixed_devices(name: str, f: Any, arrays: Sequence[Any]) -> TypeError | None:
    """CuPy refuses host arrays in many different words. This says which input was where."""
    positions = range(len(arrays))
    gpu = [i for i in positions if on_gpu(arrays[i])]
    allowed = [*gpu, *positions[f._from_host]]
    host = [i for i in positions if arrays[i] is not None and i not in allowed]
    if not (gpu and host):
        return None
    parameters = inspect.signature(f.forward).parameters.values()
    names = [f"{p.name}, " for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    names += [""] * len(arrays)
    first, second = (f"input {i} ({names[i]}shape {arrays[i].shape})" for i in (host[0], gpu[0]))
    return TypeError(f"{name} got {first} on the CPU, but {second} on the GPU. {MOVING}")


def check_seed_device(gy: Any, y: Any) -> None:
    if on_gpu(gy._data) != on_gpu(y._data):
        raise TypeError(f"The starting gradient is not on the result's device. {MOVING}")


def not_numbers(data: Any) -> TypeError:
    return TypeError(
        f"A Variable holds an array of numbers, and this {type(data).__name__} is not one. "
        "Give an array, a number, or equally long lists of numbers."
    )


def nested_variable() -> TypeError:
    return TypeError(
        "A Variable cannot hold other Variables: that would cut them from their graph. Use a "
        "Variable as it is, join several with F.stack, or take its .data to cut the graph on "
        "purpose. A Function's forward takes and returns arrays."
    )


def masked_array() -> TypeError:
    return TypeError(
        "A Variable cannot hold a masked array: the mask would be lost. Give array.filled(0), and "
        "select with F.where."
    )


def no_result(f: Any) -> TypeError:
    return TypeError(f"{type(f).__name__}.forward returned None. Return an array, or a tuple.")


def no_graph(x: Any) -> RuntimeError:
    cause = (
        "a gradient that was taken without a graph. Take it with create_graph=True"
        if x._first_order
        else "a value that was computed without a graph. Compute it outside no_grad()"
    )
    return RuntimeError(
        getattr(x, "_advice", None)
        or f"This result cannot be differentiated, because it comes from {cause}. If that is meant "
        "to be fixed, wrap it in dezero.constant."
    )


def warn_of_no_graph() -> None:
    warnings.warn(
        "This backward pass reached only values that were computed under no_grad(), and so no "
        "parameter. Compute them outside no_grad(). To differentiate with respect to such a value "
        "itself, start from Variable(value.data).",
        stacklevel=3,  # the caller of backward()
    )


def check_first_order(functions: Sequence[Any], targets: Any) -> None:
    """Warn if a gradient that has no graph feeds some Functions, as in a gradient penalty."""
    inputs = (x for f in functions for x in f.inputs if x not in targets)
    cut = next((x for x in inputs if x._first_order and x._untracked), None)
    if cut is not None:
        advice = (
            "This result depends on a gradient that was taken without create_graph=True, and that "
            "counts as a constant here. Take it with create_graph=True, or, if it is meant to be "
            "fixed, wrap it in dezero.constant."
        )
        warnings.warn(getattr(cut, "_advice", advice), stacklevel=3)  # at backward() or grad()


def not_a_target(position: int) -> TypeError:
    return TypeError(
        f"grad: xs[{position}] is a constant or a bare array, and those have no gradient. "
        "Wrap the data in Variable(...) before computing y from it."
    )


def wrong_seed(gy: Any, y: Any) -> ValueError:
    return ValueError(
        f"The starting gradient has shape {gy.shape}, but the result has shape {y.shape}. "
        "Give one of the result's shape, or none to start from ones."
    )


def wrong_gradient_shape(f: Any, x: Any, gx: Any) -> ValueError:
    return ValueError(
        f"{type(f).__name__}.backward returned a gradient of shape {gx.shape} for input "
        f"{f.inputs.index(x)}, which has shape {x.shape}. A gradient has its input's shape: "
        "if forward broadcast that input, return F.sum_to(gx, x.shape)."
    )


def array_gradient(f: Any) -> TypeError:
    return TypeError(
        f"{type(f).__name__}.backward returned an array, which create_graph=True cannot "
        "differentiate. Compute with gy and self.inputs themselves, not with their .data."
    )


def check_gradient_count(f: Any, count: int) -> None:
    """Refuse too many gradients. Too few is the book's way to skip labels, so it only warns."""
    message = (
        f"{type(f).__name__}.backward returned {count} gradient(s) for {len(f.inputs)} input(s). "
        "Return one for each input, in order, with None for those that have no gradient."
    )
    if count > len(f.inputs):
        raise ValueError(message)
    if any(need and x.dtype.kind == "f" for x, need in zip(f.inputs[count:], f.needs[count:])):
        warnings.warn(message, stacklevel=5)  # the caller of backward() or grad()

"""The core's checks and error messages, kept here so that the other files read without them."""

import functools
import inspect
import weakref
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

from numpy.exceptions import AxisError

from dezero import frames
from dezero.backend import on_gpu
from dezero.backend.accumulation import Method
from dezero.core import autograd, cuts
from dezero.core.config import Config
from dezero.core.variable import Variable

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
NOT_AN_INDEX = "Only a Variable that holds one integer, with shape (), can be used as an int."
MOVING = (
    "Put both on one device: a Variable, a model or a loader with to_gpu() or to_cpu(), an array "
    "with dezero.cuda.as_cupy or as_numpy."
)
NESTED_VARIABLE = (
    "A Variable cannot hold other Variables: that would cut them from their graph. Use a Variable "
    "as it is, join several with F.stack or dezero.numpy.array, or take its .data to cut the graph "
    "on purpose. A Function's forward takes and returns arrays."
)
MASKED_ARRAY = (
    "A Variable cannot hold a masked array: the mask would be lost. Give array.filled(0), and "
    "select with F.where."
)


class MissingGraph(NamedTuple):
    """Why a Variable that depends on others has no graph, as messages for the user."""

    error: str  # if it is differentiated
    warning: str | None = None  # if it is used in something that is differentiated
    line: frames.Line | None = None  # the line to blame for the warning, if it is known


NO_GRAD = MissingGraph(
    "This result cannot be differentiated, because it comes from a value that was computed without "
    "a graph. Compute it outside no_grad(). If that is meant to be fixed, wrap it in "
    "dezero.constant."
)
NO_CREATE_GRAPH = MissingGraph(
    "This result cannot be differentiated, because it comes from a gradient that was taken without "
    "a graph. Take it with create_graph=True. If that is meant to be fixed, wrap it in "
    "dezero.constant.",
    "This result depends on a gradient that was taken without create_graph=True, and that counts "
    "as a constant here. Take it with create_graph=True, or, if it is meant to be fixed, wrap it "
    "in dezero.constant.",
)


def require_graph(y: Variable) -> None:
    if y._missing_graph:
        raise RuntimeError(y._missing_graph.error)


def check_leaves(leaves: Sequence[Variable]) -> None:
    """Warn if a missing graph has stopped a backward pass early."""
    if cuts.recent:
        _mark_cuts(leaves)
        cuts.recent.clear()  # what a loop has logged must not slow down its next step
    cut = [x for x in leaves if x._missing_graph]
    if cut and not _warn_of(cut) and len(cut) == len(leaves):
        frames.warn(
            "This backward pass reached only values that were computed under no_grad(), and so no "
            "parameter. Compute them outside no_grad(). To differentiate with respect to such a "
            "value itself, start from Variable(value.data)."
        )


def check_grad_graph(
    y: Variable, nodes: Sequence[Any], targets: Collection[Variable], found: Collection[Variable]
) -> None:
    """Raise or warn if a missing graph may hide a path from y to the targets of `grad`."""
    if targets and not found:
        for x in (y, *(x for f in autograd.ancestors([y]) for x in f.inputs)):
            if x._missing_graph and not x._missing_graph.line:  # `cuts` only suspects, and warns
                require_graph(x)
    if len(found) < len(targets) and y.creator:
        _check_unreached(y, [x for x in targets if x not in found])
    if cuts.recent and not Config._watcher:
        _mark_cuts([x for f in nodes for x in f.inputs if x not in targets])
        if not Config.enable_backprop:  # with create_graph, the computation is not over yet
            cuts.recent.clear()
    if cut := [x for f in nodes for x in f.inputs if x._missing_graph and x not in targets]:
        _warn_of(cut)


def _check_unreached(y: Variable, xs: Sequence[Variable]) -> None:
    """Warn if the zero gradient of one of these targets is probably not what the user means."""
    remedy = (
        "and its gradient is zero. Indexing or reshaping makes a new Variable: write "
        "grad(y, [x])[0][:, :1] for grad(y, [x[:, :1]]), or compute y from the new Variable."
    )
    if any(x._serial > y._serial for x in xs):
        frames.warn(
            "grad was given a Variable that was made after the result, so the result cannot depend "
            f"on it, {remedy}"
        )
        return
    wholes = set()
    for x in xs:
        while x.creator and x.creator._rearranges:
            x = x.creator.inputs[0]
            wholes.add(x)
    # A result that uses only other slices of the same Variable may well not depend on this one.
    nodes = autograd.ancestors([y]) if wholes else []
    if any(x in wholes for f in nodes if not f._rearranges for x in f.inputs):
        frames.warn(
            "grad was given a slice or a rearrangement of a Variable, but the result was computed "
            f"from the original. So the result does not depend on it, {remedy}"
        )


def _mark_cuts(xs: Iterable[Variable]) -> None:
    """Find leaves such as Variable(np.array([a, b])). Constants were marked when they were made."""
    for x in xs:
        if type(x) is Variable and x.requires_grad and not (x.creator or x._missing_graph):
            cuts.mark(x)


def _warn_of(cut: Sequence[Any]) -> bool:
    reason = next((x._missing_graph for x in cut if x._missing_graph.warning), None)
    if reason:
        frames.warn(reason.warning, reason.line)
    return bool(reason)


def listed(arrays: Sequence[Any]) -> str:
    """The shapes of some arrays or Variables, for a message."""
    shapes = ["None" if x is None else str(x.shape) for x in arrays]
    return " and ".join(shapes if len(shapes) <= 9 else [*shapes[:8], f"{len(shapes) - 8} more"])


def in_forward(error: Exception, f: Any, arrays: Sequence[Any]) -> Exception:
    """`error`, now naming the Function that it came from and the shapes that it was given."""
    name = getattr(f, "_operation", type(f).__name__)  # a check is named after its caller
    if mixed := _mixed_devices(name, f, arrays):
        return mixed.with_traceback(error.__traceback__)
    where = f"{name} failed on input of shape {listed(arrays)}"
    if type(error) in (ValueError, IndexError, AxisError):
        message = f"{where}: {str(error).rstrip(' .')}. {f._remedy}".rstrip()
        return type(error)(message).with_traceback(error.__traceback__)
    error.add_note(where)  # we cannot know how to build another exception of this type
    return error


def _mixed_devices(name: str, f: Any, arrays: Sequence[Any]) -> TypeError | None:
    """CuPy has many different errors for host arrays. This one says which input was where."""
    positions = range(len(arrays))
    gpu = [i for i in positions if on_gpu(arrays[i])]
    allowed = [*gpu, *positions[f._host_inputs]]
    host = [i for i in positions if arrays[i] is not None and i not in allowed]
    if not (gpu and host):
        return None
    parameters = inspect.signature(f.forward).parameters.values()
    names = [f"{p.name}, " for p in parameters if p.kind is p.POSITIONAL_OR_KEYWORD]
    names += [""] * len(arrays)
    first, second = (f"input {i} ({names[i]}shape {arrays[i].shape})" for i in (host[0], gpu[0]))
    return TypeError(f"{name} got {first} on the CPU, but {second} on the GPU. {MOVING}")


def check_start_gradient(gy: Any, y: Any) -> None:
    if gy.shape != y.shape:
        raise ValueError(
            f"The starting gradient has shape {gy.shape}, but the result has shape {y.shape}. "
            "Give one of the result's shape, or none to start from ones."
        )
    if on_gpu(gy._data) != on_gpu(y._data):
        raise TypeError(f"The starting gradient is not on the result's device. {MOVING}")


def truth(data: Any) -> bool:
    if data is not None and data.size > 1:
        raise ValueError(
            f"The truth value of a Variable of shape {data.shape} is ambiguous. Comparing it with "
            "a number or an array is elementwise, also inside `in` and `index`. Use .any() or "
            ".all(), or test for identity with `is`."
        )
    return bool(data)


def not_numbers(data: Any) -> TypeError:
    if isinstance(data, weakref.ref):
        return TypeError(
            "This is a weak reference. Call it to get its Variable: self.outputs[0]()."
        )
    return TypeError(
        f"A Variable holds an array of numbers, and this {type(data).__name__} is not one. "
        "Give an array, a number, or equally long lists of numbers."
    )


def not_for_functions(grad: Method) -> Method:
    """Explain `grad(f)`, which in other libraries returns a function."""

    @functools.wraps(grad)
    def wrapper(y: Any, *args: Any, **options: Any) -> Any:
        if callable(y):
            raise TypeError(
                "grad takes a result and the Variables that it was computed from: grad(y, [x]). "
                "For the gradient of a function f, write dezero.gradient(f)(x)."
            )
        return grad(y, *args, **options)

    return wrapper  # type: ignore[return-value]


def checked_targets(xs: Variable | Iterable[Variable]) -> list[Variable]:
    """The second argument of `grad` as a list, after a check that each can have a gradient."""
    xs = [xs] if isinstance(xs, Variable) else list(xs)
    for position, x in enumerate(xs):
        if not (isinstance(x, Variable) and x.requires_grad):
            raise TypeError(
                f"grad: xs[{position}] is a constant or a bare array, or it is frozen, so it "
                "has no gradient. Wrap the data in Variable(...), or set its requires_grad "
                "to True, before computing y from it."
            )
    return xs


def checked_gradient(f: Any, x: Any, gx: Any) -> Variable:
    """What `f.backward` returned for x, as a Variable, after a check of its shape."""
    if not isinstance(gx, Variable):
        if Config.enable_backprop:
            raise TypeError(
                f"{type(f).__name__}.backward returned an array, which create_graph=True cannot "
                "differentiate. Compute with gy and self.inputs themselves, not with their .data."
            )
        gx = Variable(gx)
    check_gradient_shape(f, x, gx)
    return gx  # type: ignore[no-any-return]


def check_gradient_shape(f: Any, x: Any, gx: Any) -> None:
    if not f._broadcasts and gx.shape != x.shape:
        raise ValueError(
            f"{type(f).__name__}.backward returned a gradient of shape {gx.shape} for input "
            f"{f.inputs.index(x)}, which has shape {x.shape}. A gradient has its input's shape: "
            "if forward broadcast that input, return F.sum_to(gx, x.shape)."
        )


def check_gradient_count(f: Any, count: int) -> None:
    """Too many gradients are an error. Too few only warn: the book omits those of labels."""
    message = (
        f"{type(f).__name__}.backward returned {count} gradient(s) for {len(f.inputs)} input(s). "
        "Return one for each input, in order, with None for those that have no gradient."
    )
    if count > len(f.inputs):
        raise ValueError(message)
    if any(need and x.dtype.kind == "f" for x, need in zip(f.inputs[count:], f.needs[count:])):
        frames.warn(message)

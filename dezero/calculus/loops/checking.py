"""A trace of the user's step, which refuses what the other steps could not repeat."""

from collections.abc import Sequence
from typing import Any

from dezero import backend
from dezero.backend import Array
from dezero.calculus.loops import errors
from dezero.calculus.loops.recording import BodyTrace, Recorded
from dezero.core import (
    Function,
    GetItem,
    Parameter,
    Variable,
    broadcast_to,
    convert,
    extend,
    using_config,
)
from dezero.core.dispatch import ArrayCall
from dezero.functions.dropout import DropoutMask, Uniform
from dezero.functions.elementwise import AsType
from dezero.tape.trace.recorder import checksum
from dezero.tape.trace.tracer import DYNAMIC_SHAPE, cast_numbers

_SMALL = 4096  # elements of an array that is cheap to check at every use


class StepTrace(BodyTrace):
    """One call of the user's f. Its random draws become further xs, after those of the user.

    `numbers` has the placeholders that stand for Python numbers, and what is computed from those
    alone. As in a Python loop, they take the dtype and the device of the arrays that they meet.
    """

    def __init__(self) -> None:
        super().__init__()
        self.numbers: dict[Variable, Any] = {}
        self.draws: list[Array] = []  # like the random numbers of one step
        self.checksums: dict[Variable, int | None] = {}  # of the shared values, at their first use
        self._start = extend.next_serial()

    def call(self, f: Function, operands: Sequence[Any]) -> Any:
        operands = cast_numbers(f, operands)  # as a tape would, if it saw this call
        if not (self.numbers and "elementwise" in extend.kinds(f)):
            return super().call(f, operands)
        given = [self.numbers.get(x, x) if isinstance(x, Variable) else x for x in operands]
        y = super().call(f, given)
        only_numbers = all(isinstance(x, int | float | complex) for x in given)
        if only_numbers and isinstance(y, Variable) and not y.ndim:
            self.numbers[y] = extend.array_of(y).item()
        return y

    def apply(self, f: Function, inputs: list[Variable]) -> list[Variable]:
        if type(f) is Uniform:
            return [self._draw(*inputs)]
        if type(f) is DropoutMask:
            dtype = backend.float_dtype(extend.array_of(*inputs))
            with using_config("_watcher", self):
                return [AsType(dtype)(self._draw(*inputs) > f.ratio) * (1 / (1 - f.ratio))]
        self._check_shape(f, inputs)
        self._note_contents(inputs)
        return super().apply(f, inputs)

    def _note_contents(self, xs: Sequence[Variable]) -> None:
        for x in xs:
            if x not in self.own and not isinstance(x, Parameter) and extend.has_data(x):
                if x not in self.checksums:
                    self.checksums[x] = checksum(extend.array_of(x))
                elif x.size <= _SMALL:
                    self._check_contents(x)

    def _check_contents(self, x: Variable) -> None:
        if checksum(extend.array_of(x)) != self.checksums[x]:
            raise RuntimeError(errors.REUSES_ARRAY)

    def _check_shape(self, f: Function, inputs: list[Variable]) -> None:
        """Even if a result is not used, its shape may be, as in `len(x[x > 0])`."""
        if type(f) is ArrayCall:
            name = f.func.__name__
            if name in DYNAMIC_SHAPE or (name == "where" and len(f.arguments[0]) == 1):
                raise ValueError(errors.VARYING_SHAPE.format(f"np.{name}"))
        for mask in inputs[1:] if type(f) is GetItem else ():
            if mask.dtype == bool and mask in self.own:
                raise ValueError(errors.VARYING_SHAPE.format("a boolean index"))
            if (
                mask.dtype == bool and self.hidden
            ):  # it may vary for a tape, `vmap` or an outer loop
                with using_config("_watcher", self.hidden):
                    mask[mask]

    def _draw(self, x: Variable) -> Variable:
        ones = backend.zeros(extend.array_of(x), (1, *x.shape), float) + 1  # which drop nothing
        self.draws.append(ones[0, ...])
        return self.sliced(convert.new_constant(ones))

    def random_xs(self, length: int) -> list[Variable]:
        """The draws of all the steps, in the order in which a Python loop would make them."""
        xs = {}
        for gpu in dict.fromkeys(map(backend.on_gpu, self.draws)):
            draws = [x for x in self.draws if backend.on_gpu(x) == gpu]
            zero = convert.new_constant(backend.zeros(draws[0], ()))
            width = sum(x.size for x in draws)
            uniform, start = Uniform()(broadcast_to(zero, (length, width))), 0
            for x in draws:
                xs[id(x)] = uniform[:, start : start + x.size].reshape(length, *x.shape)
                start += x.size
        return [xs[id(x)] for x in self.draws]

    def backward(self, f: Function, gys: list[Any]) -> list[tuple[Variable, Variable]]:
        needed = [x for x, needs in zip(f.inputs, f.needs) if needs]
        if any(extend.serial(x) < self._start for x in needed):
            raise RuntimeError(errors.LEAVES_STEP)
        return super().backward(f, gys)

    def access_data(self, x: Variable) -> None:
        if extend.has_data(x):  # without data, a layer is initializing its weights
            super().access_data(x)

    def access_state(self, layer: Any, name: str, writes: bool) -> None:
        if writes:
            raise RuntimeError(errors.WRITES_STATE.format(f"{type(layer).__name__}.{name}"))
        if self.hidden:
            self.hidden.access_state(layer, name, writes)

    def read_counter(self, owner: Any, name: str) -> None:
        if self.hidden:
            self.hidden.read_counter(owner, name)

    def recorded(self, outputs: Sequence[Variable]) -> Recorded:
        if any(flag and not x.creator for x, flag in self.placeholders.items()):
            raise RuntimeError(errors.UNCHAINS)
        for x in self.checksums:
            self._check_contents(x)
        self._note_contents(outputs)
        return super().recorded(outputs)

    def close(self) -> None:
        """Make the step's Variables unusable, since they hold the values of one step."""
        for x in self.own:
            extend.invalidate(x, errors.ESCAPED)

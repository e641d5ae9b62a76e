"""Function: one operation, and one node of the computational graph. Start reading here.

A Variable holds an array. Calling a Function on Variables computes new ones, and links them:

    x  <--inputs--  f  <--creator--  y          after y = f(x)

The one idea of dezero is that `forward` works on arrays, but `backward` works on Variables:

    class Square(Function):
        def forward(self, x):                   # x is an array
            return x * x

        def backward(self, gy):                 # gy is a Variable
            return gy * 2 * self.inputs[0]      # each * calls another Function, Mul

So computing a gradient can extend the graph, and the gradient can then be differentiated like any
other Variable. `autograd.py` shows how.

Names: x is an input and y an output. gx and gy are the gradients of the final result with respect
to x and y. A leaf is a Variable without a creator. "The book" is Deep Learning from Scratch 3.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any
from weakref import ref

from numpy import asarray

from dezero.backend import NUMPY_TYPES
from dezero.core import checks, convert, kinds
from dezero.core.config import Config
from dezero.core.variable import Operand, Variable, serials


class Function:
    """One application of an operation. Subclass it, and call it as `Square()(x)`.

    `forward` takes arrays, and returns an array or a tuple of arrays. `backward` takes a gradient
    for each output and returns a gradient (or None) for each input, all as Variables.
    Pass every value that varies as an input, and only fixed settings to the constructor.
    """

    inputs: Sequence[Variable] = ()
    outputs: Sequence[Callable[[], Variable]] = ()  # weak, to avoid cycles: self.outputs[0]()
    needs: Sequence[bool] = ()  # during `backward`, which of the inputs need a gradient
    _inputs_require_grad: list[bool]  # of each input, at the time of the call
    _serial: int  # the order of creation; a backward pass visits the newest node first
    _differentiable = True  # False if the outputs are always constants, as those of a comparison

    def forward(self, *xs: Any, **_: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a forward method.")

    def backward(self, *gys: Any, **_: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} needs a backward method.")

    def __call__(self, *operands: Operand | None) -> Variable:
        """Run `forward`, and link the graph. Several outputs are returned as a list."""
        if Config._watcher:  # normally None; a tool such as a debugger makes the call instead
            return Config._watcher.call(self, operands)  # type: ignore[no-any-return]
        if self.inputs:  # this instance is already a node, so use a copy, which has no links
            self = copy.copy(self)

        inputs, xs, requires_grad = [], [], False
        for x in operands:
            if not isinstance(x, Variable):
                x = convert.lift(x, operands)  # a number or a bare array becomes a constant
            inputs.append(x)
            xs.append(x._data)
            requires_grad = requires_grad or x.requires_grad

        try:
            ys = self.forward(*xs)
        except Exception as error:
            raise checks.in_forward(error, self, xs) from None
        if type(ys) not in NUMPY_TYPES:  # several arrays, for example: the same steps for each
            return self._wrap_outputs(ys, inputs, requires_grad)  # type: ignore[no-any-return]

        y = Variable(asarray(ys))
        if not (requires_grad and self._differentiable):
            y.requires_grad = False  # a constant
        elif Config.enable_backprop:
            self._link_graph(inputs, y)
        else:
            y._missing_graph = checks.NO_GRAD  # so that y.backward() raises an error
        return y

    def _link_graph(self, inputs: list[Variable], y: Variable) -> None:
        """Become the node of the graph between `inputs` and `y`."""
        self.inputs = inputs
        self.outputs = [ref(y)]  # type: ignore[list-item]
        self._serial = next(serials)
        self._inputs_require_grad = flags = []
        generation = 0  # for the book's programs and for drawing; backpropagation does not use it
        for x in inputs:
            flags.append(x.requires_grad)
            if x.generation > generation:
                generation = x.generation
        self.generation, self._in_backward = generation, Config._in_backward
        y.creator, y.generation = self, generation + 1

    # The rest serves built-in operations and tools. A first reading can go on to autograd.py.

    generation = 0
    _broadcasts = False  # if True, the engine sums each gradient back to its input's shape
    _rearranges = False  # if True, the outputs are elements of the first input, as a slice's are
    _num_saved = 0  # this many of forward's last results go to `_saved`, instead of being outputs
    _saved: Sequence[Variable] = ()
    _layouts: Sequence[tuple[Any, Any]] = ()  # the shape and dtype of each of several outputs
    _remedy = ""  # advice to add to an error in `forward`
    _host_inputs = slice(0)  # the inputs that may be on the CPU while the others are on the GPU
    _accepts_none = False  # if True, `backward` gets None instead of zeros for an unused output
    _traceable = False
    _kinds: frozenset[str] = frozenset()

    def _wrap_outputs(self, ys: Any, inputs: list[Variable], requires_grad: bool) -> Any:
        """The end of `__call__`, for any result other than one NumPy array.

        It is separate because these loops would slow down every call with one output.
        """
        outputs = convert.outputs(self, ys)
        if not (requires_grad and self._differentiable):
            for y in outputs:
                y.requires_grad = False
        elif not Config.enable_backprop:
            for y in outputs:
                y._missing_graph = checks.NO_GRAD
        elif outputs:
            self._link_graph(inputs, outputs[0])
            self.outputs = list(map(ref, outputs))  # type: ignore[arg-type]
            for y in outputs[1:]:
                y.set_creator(self)
        return outputs[0] if len(outputs) == 1 else outputs

    def __init_subclass__(cls, traceable: bool = False, kind: str = "", **options: Any) -> None:
        # Not inherited: a subclass may override `forward` with one that breaks the rules.
        super().__init_subclass__(**options)
        cls._traceable = traceable  # `extend.is_traceable` lists those rules
        cls._kinds = kinds.parse(kind)

    def __getstate__(self) -> dict[str, Any]:
        # A copy or a pickle has the settings only, and is not part of any graph.
        return {name: value for name, value in vars(self).items() if name not in NODE_FIELDS}


NODE_FIELDS = {"inputs", "outputs", "needs", "generation"}
NODE_FIELDS |= {"_inputs_require_grad", "_serial", "_in_backward", "_saved", "_layouts"}

"""Function: one use of an operation, which links its inputs to its outputs."""

import weakref

import numpy as np

from .config import settings
from .variable import Variable, as_tuple


class Function:
    def __call__(self, *inputs):
        inputs = [x if isinstance(x, Variable) else Variable(x) for x in inputs]
        ys = as_tuple(self.forward(*[x.data for x in inputs]))
        outputs = tuple(Variable(y) for y in ys)
        if settings["recording"]:
            for y in outputs:
                y.creator = self
            self.inputs = inputs
            self.outputs = [weakref.ref(y) for y in outputs]  # strong ones would form a cycle
            self.output_shapes = [y.data.shape for y in outputs]
        return outputs if len(outputs) > 1 else outputs[0]

    def forward(self, *xs):
        raise NotImplementedError

    def backward(self, *gys):
        raise NotImplementedError

    def output_grads(self):
        """The gradient of each output. It is zero for an output that was not used."""
        for ref, shape in zip(self.outputs, self.output_shapes):
            y = ref()
            yield Variable(np.zeros(shape)) if y is None or y.grad is None else y.grad

    def clear_output_grads(self):
        for ref in self.outputs:
            if (y := ref()) is not None:
                y.grad = None

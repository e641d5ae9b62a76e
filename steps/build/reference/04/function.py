"""Function: one use of an operation, which links its inputs to its outputs."""

from .variable import Variable, as_tuple


class Function:
    def __call__(self, *inputs):
        ys = as_tuple(self.forward(*[x.data for x in inputs]))
        outputs = tuple(Variable(y, creator=self) for y in ys)
        self.inputs, self.outputs = inputs, outputs
        return outputs if len(outputs) > 1 else outputs[0]

    def forward(self, *xs):
        raise NotImplementedError

    def backward(self, *gys):
        raise NotImplementedError

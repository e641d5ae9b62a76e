"""The stand-in's ElementwiseKernel. It knows the little C++ that the tape writes, and no more."""

import re

import numpy as np

from tests.gpu.standin import arrays

made = {}  # the arguments of every kernel so far, as keys, for the real compiler to check

_C_TYPES = {"bool": "?", "float": "f", "double": "d", "signed char": "b", "short": "h", "int": "i"}
_C_TYPES |= {"long long": "q", "unsigned char": "B", "unsigned short": "H", "unsigned": "I"}
_C_TYPES |= {"unsigned long long": "Q"}
_FUNCTIONS = {
    name: getattr(np, name) for name in ["abs", "exp", "tanh", "sqrt", "maximum", "minimum"]
}
_FUNCTIONS["select"] = np.where
_STATEMENT = re.compile(r"(?:const ([a-z ]+) )?(\w+) = (.*);")


def _parameters(text):
    return [(np.dtype(kind), name) for kind, name in map(str.split, filter(None, text.split(",")))]


class ElementwiseKernel:
    def __init__(self, in_params, out_params, operation, name="kernel", *, preamble=""):
        made[in_params, out_params, operation, name, preamble] = None
        self._ins, self._outs = _parameters(in_params), _parameters(out_params)
        self._statements = [_STATEMENT.fullmatch(line).groups() for line in operation.splitlines()]

    def __call__(self, *args):
        names = {}
        for (dtype, name), x in zip(self._ins + self._outs, args, strict=True):
            value = arrays.values(x, scalars=(dtype, name) in self._ins)
            if value.dtype != dtype:
                raise TypeError(f"Type is mismatched. {name} {value.dtype} {dtype}")
            names[name] = value
        with np.errstate(all="ignore"):
            for kind, name, formula in self._statements:
                value = eval(formula, _FUNCTIONS, names)
                if kind:
                    names[name] = np.array(value).astype(_C_TYPES[kind])
                else:
                    names[name][...] = value

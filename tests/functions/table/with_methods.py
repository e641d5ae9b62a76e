"""The methods and operators that a Variable shares with an array, and indexed updates."""

import numpy as np

from tests.functions.table.row import CONSTANT, REAL_ONLY, Row, normal, positive


def method(name, f, *inputs, **options):
    return Row(name, f, f, None, list(inputs), **options)


def called(name, *args, **options):
    return method(f"{name}:method", lambda x: getattr(x, name)(*args), positive(2, 1, 3), **options)


def updated(kind, case, key, *shape, opaque=""):
    def reference(x, v):
        y = x.astype(np.result_type(x, v))
        y.__setitem__(key, v) if kind == "set" else np.add.at(y, key, v)
        return y

    def ours(x, v):
        return getattr(x.at[key], kind)(v)

    return Row(
        f"at:{kind} {case}", ours, reference, None, [normal(3, 2), normal(*shape)], opaque=opaque
    )


ROWS = [
    called(name)
    for name in ["copy", "ravel", "flatten", "squeeze", "conj", "conjugate", "var", "std", "prod"]
]
ROWS += [
    called(name, -1, opaque="Query", **CONSTANT) for name in ("argmax", "argmin", "any", "all")
]
ROWS += [
    called("swapaxes", 0, 2),
    called("repeat", 2, 0),
    called("diagonal", 0, 0, 2),
    called("trace", 1, 0, 2),
    called("cumsum", 2, opaque="Cumsum"),
    called("cumprod", 2),
    called("clip", 0.8, 1.2, **REAL_ONLY),
    called("round", 1, opaque="Round", **CONSTANT),
    method("astype", lambda x: x.astype(x.dtype), normal(2)),
    method("mT", lambda x: x.mT, normal(2, 2, 3)),
    method("real", lambda x: (x * x * (2 + 1j)).real, normal(2), opaque="Real"),
    method("imag", lambda x: (x * x * (2 + 1j)).imag, normal(2), opaque="Real Imag"),
    method("__pos__", lambda x: +x, normal(2)),
    method("__mod__", lambda a, b: a % b, 3 * normal(4), positive(4), **REAL_ONLY),
    method("__rmod__", lambda x: 2.6 % x, positive(4), **REAL_ONLY),
    method("__floordiv__", lambda x: x // 0.4, normal(4), **CONSTANT, **REAL_ONLY),
    method("__rfloordiv__", lambda x: 4 // x, positive(4), **CONSTANT, **REAL_ONLY),
]
for name, f in {
    "__and__": lambda x: (x > 0) & (x < 1),
    "__or__": lambda x: (x < 0) | (x > 1),
    "__xor__": lambda x: (x > 0) ^ (x > 1),
    "__rand__": lambda x: True & (x > 0),
    "__ror__": lambda x: False | (x > 0),
    "__rxor__": lambda x: True ^ (x > 0),
    "__invert__": lambda x: ~(x > 0),
}.items():
    ROWS.append(method(name, f, np.array([-1.0, 0.5, 2.0]), **CONSTANT, **REAL_ONLY))

_MASK = np.array([[True, False], [False, False], [True, True]])
ROWS += [
    updated("set", "slice", np.s_[1:, 0], 2),
    updated("set", "number", np.s_[::2]),
    updated(
        "set", "repeated", np.s_[[2, 0, 2]], 3, 1, opaque="GetItem Scatter SetItem Overwritten"
    ),
    updated("set", "mask", _MASK, 3, opaque="GetItem Scatter SetItem"),
    updated("add", "slice", np.s_[1:], 2),
    updated("add", "repeated", np.s_[[2, 0, 2], 1], 3, opaque="GetItem Scatter"),
]

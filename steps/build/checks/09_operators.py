import operator

import numpy as np

HINTS = [
    "Start with `Function.__call__`: wrap each input that is not a Variable. Then `add(x, 2.0)` "
    "works, and `__add__` can call it.",
    "For `2.0 - x`, Python calls `x.__rsub__(2.0)`. Here `self` is the right operand, so exchange "
    "the two arguments. The same is true of `__rtruediv__`.",
    "The exponent of `**` is a setting, not an input: store it in `Pow.__init__`, and call "
    "`Pow(c)(x)`. For an array on the left, put `__array_priority__ = 200` in the class Variable.",
]
OPERATORS = {"+": "add", "-": "sub", "*": "mul", "/": "truediv"}
CONSTANTS = "Wrap each input that is not a Variable, at the start of `Function.__call__`."


def check(exam):
    exam.begin(*(f"Variable.__{name}__" for name in [*OPERATORS.values(), "neg", "pow"]))
    p, q = exam.numbers(2, 3)
    c = float(exam.numbers()) + 1

    def works(text, f, *arrays, at, **more):
        exam.get(at)
        exam.operation(f"`{text}`", f, f, *arrays, at=at, order=1, **more)

    exam.part("two Variables")
    for sign, name in OPERATORS.items():
        works(f"a {sign} b", getattr(operator, name), p, q, at=f"Variable.__{name}__")
    works("-x", operator.neg, p, at="Variable.__neg__")

    exam.part("powers")
    for power in [2, 3, -1, c]:
        works(f"x ** {power:.3g}", lambda x, power=power: x**power, p, at="Variable.__pow__")

    exam.part("constants", at="Function.__call__")
    exam.if_raised("has no attribute|memoryview", CONSTANTS)
    square = exam.get("square")
    exam.same(exam.data(square(c), "`square` of a number"), np.array(c * c), "`square` of a number")
    exam.same(exam.data(square(p), "`square` of an array"), p * p, "`square` of an array")

    for kind, k in [("number", c), ("integer", 3), ("array", q), ("numpy_scalar", np.float64(c))]:
        exam.part(f"`x + {kind}`, `{kind} + x`, and the other operators")
        for sign, name in OPERATORS.items():
            f, reflected = getattr(operator, name), f"Variable.__r{name}__"
            works(f"x {sign} {kind}", lambda x, f=f, k=k: f(x, k), p, at=f"Variable.__{name}__")
            exam.look_at("Variable")
            exam.require(
                exam.has(reflected),
                f"For `{kind} {sign} x`, Python needs the reflected method `__r{name}__`.",
            )
            exam.require(
                not isinstance(f(k, exam.variable(p)), np.ndarray),
                f"`{kind} {sign} x` is a NumPy array, because NumPy handled the operator itself. "
                "Set `__array_priority__ = 200` in the class Variable.",
            )
            wrong = {f"That is `x {sign} {kind}`. In `__r{name}__`, self is on the right.": f(p, k)}
            works(f"{kind} {sign} x", lambda x, f=f, k=k: f(k, x), p, at=reflected, values=wrong)

    exam.part("a formula")
    text = "(1 - a) ** 2 + 3 * (b - a**2) ** 2 / -b"
    works(text, lambda a, b: (1 - a) ** 2 + 3 * (b - a**2) ** 2 / -b, p, q, at="Variable.backward")

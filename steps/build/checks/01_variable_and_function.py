import numpy as np

HINTS = [
    "Write three layers of code: the class Function, a subclass such as Square, and a plain "
    "function such as square that makes one object of the subclass and calls it.",
    "`Function.__call__` has three steps: take the array out of the Variable, give it to "
    "`self.forward`, and put the result in a new Variable.",
    "`Variable.__init__` can store `np.asarray(data)`. The body of square is `return Square()(x)`: "
    "the first pair of parentheses makes the object, and the second calls it.",
]


def check(exam):
    exam.begin("Variable", "Function", "square", "exp")
    Variable, p = exam.get("Variable"), exam.numbers(3)

    exam.part("Variable", at="Variable")
    exam.require(hasattr(Variable(p), "data"), "A Variable should keep its array in `data`.")
    exam.same(exam.data(Variable(p), "`Variable(array)`"), p, "`Variable(array).data`")
    exam.require(
        isinstance(Variable(2.0).data, np.ndarray),
        "`Variable(2.0).data` should be a NumPy array. Convert the argument with `np.asarray`.",
    )

    exam.part("Function", at="Function.__call__")

    class Cube(exam.get("Function")):
        def forward(self, x):
            exam.require(
                isinstance(x, np.ndarray),
                f"`forward` should get an array, and it got a {type(x).__name__}. In `__call__`, "
                "give it the `data` of the Variable. If you have a list of arrays, unpack it: "
                "`self.forward(*xs)`.",
            )
            exam.require(
                x.dtype != object,
                "`forward` got an array that holds a Variable. In `__call__`, wrap only the inputs "
                "that are not Variables already.",
            )
            return x**3

    exam.require(callable(Cube()), "A Function cannot be called yet. Define `__call__`.")
    what = "a subclass of Function that computes x**3"
    exam.same(exam.data(Cube()(Variable(p)), what), p**3, f"The result of {what}")

    for name, formula in [("square", np.square), ("exp", np.exp)]:
        exam.part(name)
        for x in [exam.numbers(2, 3) - 1, exam.numbers()]:
            exam.operation(f"`{name}(x)`", exam.get(name), formula, x, at=name, order=0)

    exam.part("a chain of functions")
    square, exp = exam.get("square"), exam.get("exp")
    y = exp(square(Variable(p)))
    exam.same(exam.data(y, "`exp(square(x))`"), np.exp(p**2), "`exp(square(x))`")

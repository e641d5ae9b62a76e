import weakref

from buildtrack.probes import restores

HINTS = [
    "You need one setting that every Function reads, and a context manager that changes it. Keep "
    "the setting in a dictionary or a class, so that all your files see the same one.",
    "In `Function.__call__`, always compute the outputs. Set their creator, and store the inputs "
    "and outputs, only if the setting is true.",
    "Under `@contextlib.contextmanager`: save the old value, set the new one, `yield` inside "
    "`try`, and put the old value back in `finally`.",
]


def check(exam):
    exam.begin("no_grad")
    no_grad, square, p = exam.get("no_grad"), exam.get("square"), exam.numbers(3)

    exam.part("no graph is recorded", at="Function.__call__")
    with no_grad():
        a = square(exam.variable(p))
        y, array = square(a), weakref.ref(a.data)
    exam.same(exam.data(y, "`square` under no_grad"), p**4, "`square(square(x))` under no_grad")
    exam.require(
        y.creator is None,
        "Under no_grad, an output still gets a creator. `__call__` must read the setting each "
        "time. A plain variable that is assigned in a function needs `global`, and `from ... "
        "import flag` makes a copy that never changes.",
    )
    del a
    exam.require(array() is None, "Under no_grad, something still keeps the input of a Function.")

    restores(exam, "no_grad", lambda: square(exam.variable(p)).creator is None)

    exam.part("a result is a constant afterward", at="no_grad")
    x = exam.variable(p)
    with no_grad():
        a = square(x)
    exam.get("mul")(a, x).backward()
    exam.same_grad(x, p**2, "the gradient of `mul(a, x)`, with `a = square(x)` under no_grad,")

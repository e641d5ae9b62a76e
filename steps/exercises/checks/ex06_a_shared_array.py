HINTS = [
    "After the backward pass, print a.grad is b.grad.",
    "Add.backward returns one array twice. What does += do to an array, and what does + do?",
]


def check(exam):
    Variable, Function, Add, Mul = map(exam.get, ["Variable", "Function", "Add", "Mul"])
    exam.get("Variable.backward")

    class OtherAdd(Function):
        def forward(self, x0, x1):
            return x0 + x1

        def backward(self, gy):
            return gy, gy

    exam.stage("a square")
    x = Variable(exam.rng.normal(size=3))
    Mul()(x, x).backward()
    exam.same(
        x.grad,
        2 * x.data,
        "The gradient of x * x",
        {"The gradients of two uses must still be added.": x.data},
    )

    for stage, add, advice in [
        ("a shared gradient", Add, "b shares its gradient's array with a, and it is modified."),
        ("another operation", OtherAdd, "Any operation may return `gy` itself. Fix the engine."),
    ]:
        exam.stage(stage)
        a, b, c = (Variable(row) for row in exam.rng.normal(size=(3, 3)))
        Mul()(add()(add()(a, b), a), c).backward()
        exam.same(b.grad, c.data, "The gradient of b in ((a + b) + a) * c", {advice: 2 * c.data})
        exam.same(a.grad, 2 * c.data, "The gradient of a in ((a + b) + a) * c")


UNTOUCHED = "35ff6f8bfc38"

HINTS = [
    "Run dezero.gradcheck(ScaledSquare(), a, x) on random arrays: first of one shape, "
    "then of shapes (3,) and (2, 3), both ways round.",
    "One mistake takes a Variable out of the graph. The other returns gradients in the "
    "shape of the output.",
    "Remove the .data, and pass each gradient through F.sum_to with its input's shape.",
]


def check(exam):
    f = exam.operation("ScaledSquare")

    def inputs(*shapes):
        return lambda: tuple(exam.rng.normal(size=shape) for shape in shapes)

    exam.values(f, lambda a, x: a * x**2, inputs((2, 3), (2, 3)))
    exam.derivatives(f, inputs((2, 3), (2, 3)))
    for name, shapes in [("a", [(3,), (2, 3)]), ("x", [(2, 3), (2, 1)])]:
        advice = f"Here {name} was broadcast, so its gradient must be summed back to its shape."
        exam.derivatives(f, inputs(*shapes), {"sum_to": advice}, stage=f"a smaller {name}")


UNTOUCHED = "b6575b32cd1b"

HINTS = [
    "Run dezero.gradcheck(ScaledSquare(), a, x) on random arrays. First use equal shapes. Then "
    "use the shapes (3,) and (2, 3), in both orders.",
    "One mistake treats a Variable as a constant. The other returns gradients that have the shape"
    " of the output.",
    "Remove the .data, and apply F.sum_to to each gradient, with the shape of its input.",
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

import operator

import numpy as np

HINTS = [
    "Write sum_to first. Put 1s in front of the target shape until it has as many axes as x. The "
    "axes where it now has a 1 are the ones to sum.",
    "Sum over those axes, and then reshape to the target shape. In the backward of each operation "
    "with two inputs, pass each gradient through `sum_to(gradient, input.shape)`.",
    "In the `backward` of sum, reshape gy to the shape that `keepdims=True` would give, and then "
    "call broadcast_to. `forward` can find that shape and store it.",
]
SHAPES = [((3,), (2, 3)), ((3, 1), (3, 3)), ((), (2, 2)), ((2, 1), (3, 2, 2)), ((2, 3), (2, 3))]


def summed_to(x, shape):
    """Label the elements of the target, broadcast the labels, and add x up by label."""
    labels = np.broadcast_to(np.arange(np.prod(shape, dtype=int)).reshape(shape), x.shape)
    return np.bincount(labels.ravel(), x.ravel()).reshape(shape)


def check(exam):
    exam.begin("broadcast_to", "sum_to", "sum")
    broadcast_to, sum_to, total = map(exam.get, ["broadcast_to", "sum_to", "sum"])

    # Each is the backward of another, so all the values are checked before any derivative.
    for order, part in enumerate(["values", "gradients", "second derivatives"]):
        exam.part(f"{part} of sum")
        advice = (
            "Broadcasting adds axes only at the front. Before you broadcast gy, put the summed "
            "axes back in their places, with length 1."
        )
        if order:
            exam.if_raised("broadcast", advice)
        exam.operation("`sum(x)`", total, np.sum, exam.numbers(2, 3), at="sum", order=order)
        for axis in [0, 1, -1, (0, 2), None]:
            negative = " A negative axis counts from the end of the shape of x, not of gy."
            for keepdims in [False, True]:
                options = {"axis": axis, "keepdims": keepdims}
                exam.operation(
                    f"`sum(x, axis={axis}, keepdims={keepdims})` for x of shape (2, 2, 2)",
                    lambda x, options=options: total(x, **options),
                    lambda x, options=options: x.sum(**options),
                    exam.numbers(2, 2, 2),
                    at="sum",
                    order=order,
                    otherwise=advice + (negative if axis == -1 else ""),
                )

        exam.part(f"{part} of sum_to and broadcast_to")
        for small, large in SHAPES:
            for name, f, formula, start, end in [
                ("sum_to", sum_to, summed_to, large, small),
                ("broadcast_to", broadcast_to, np.broadcast_to, small, large),
            ]:
                exam.operation(
                    f"`{name}(x, {end})` for x of shape {start}",
                    lambda x, f=f, end=end: f(x, end),
                    lambda x, formula=formula, end=end: formula(x, end),
                    exam.numbers(*start),
                    at=name,
                    order=order,
                )

    for sign, name in {"+": "add", "*": "mul", "-": "sub", "/": "truediv"}.items():
        exam.part(f"broadcasting in `a {sign} b`")
        f = getattr(operator, name)
        for a, b in [((2, 3), (3,)), ((), (3,)), ((3, 1), (1, 3))]:
            exam.operation(
                f"`a {sign} b` for shapes {a} and {b}",
                *(f, f, exam.numbers(*a), exam.numbers(*b)),
                at=name.removeprefix("true"),
                otherwise="An input that was broadcast needs the sum of the gradients of its "
                "copies. Apply `sum_to` to each gradient, as the last step of `backward`.",
            )

import numpy as np

HINTS = [
    "None of these operations computes anything. Ask where each element of x goes. Its gradient "
    "is at that place in gy.",
    "The backward of reshape is your own reshape, and the backward of transpose is your own "
    "transpose. `np.argsort(axes)` is the inverse permutation.",
    "Indexing needs two Functions, each the backward of the other. The second has the index and "
    "the shape of x. It makes zeros of that shape, and calls `np.add.at(zeros, index, gy)`.",
]


def check(exam):
    exam.begin("reshape", "transpose", "Variable.__getitem__", "Variable.shape")
    p, cube = exam.numbers(2, 3), exam.numbers(2, 2, 2)

    exam.part("shape and ndim", at="Variable")
    x = exam.variable(p)
    for name in ["shape", "ndim"]:
        exam.require(hasattr(x, name), f"A Variable has no `{name}` yet.")
        exam.require(not callable(getattr(x, name)), f"`{name}` is a method. Add `@property`.")
        exam.same(getattr(x, name), getattr(p, name), f"`x.{name}`")

    exam.part("reshape")
    reshape = exam.get("reshape")
    for shape in [(6,), (3, 2), (-1, 1)]:
        exam.operation(
            f"`reshape(x, {shape})`",
            lambda x, shape=shape: reshape(x, shape),
            lambda x, shape=shape: x.reshape(shape),
            p,
            at="reshape",
            otherwise="`backward` should reshape gy to the shape of the input.",
        )

    exam.part("transpose")
    transpose = exam.get("transpose")
    exam.if_raised(
        "axes don't match|NoneType",
        "Here `axes` is None, which is not a permutation that you can invert. Reversing the axes "
        "twice restores them, so `backward` can use None too.",
    )
    exam.operation("`transpose(x)`", transpose, np.transpose, p, at="transpose")

    exam.part("transpose with axes")
    for axes in [(1, 0, 2), (1, 2, 0), (2, 0, 1)]:
        wrong = "`backward` applies the same permutation again. It needs the inverse permutation."
        exam.operation(
            f"`transpose(x, {axes})`",
            lambda x, axes=axes: transpose(x, axes),
            lambda x, axes=axes: x.transpose(axes),
            cube,
            at="transpose",
            gradients={wrong: lambda gy, axes=axes: gy.transpose(axes)},
        )

    exam.part("indexing")
    exam.get("Variable.__getitem__")
    for text, index in {
        "1": 1,
        "0, 2": (0, 2),
        ":, 1:": np.s_[:, 1:],
        "rows, columns": (np.array([0, 1]), np.array([2, 0])),
        "np.array([1, 0, 1])": np.array([1, 0, 1]),
    }.items():

        def get(x, index=index):
            return x[index]

        def assigned(gy, index=index):
            gx = np.zeros_like(p)
            gx[index] = gy
            return gx

        wrong = (
            "An element that is selected twice gets only one of its gradients. `gx[index] = gy` "
            "and `gx[index] += gy` both do that. Use `np.add.at`."
        )
        exam.operation(f"`x[{text}]`", get, get, p, at="get_item", gradients={wrong: assigned})

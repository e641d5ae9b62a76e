import gc
import weakref

from buildtrack.probes import accepts, no_cycle_collector, two_outputs

HINTS = [
    "An output refers to its creator, and the creator refers to the output. Only the second of "
    "these references can be weak, because the backward pass starts from the output.",
    "Store `weakref.ref(y)` for each output, and return the real outputs. Wherever you read a "
    "stored output, call it first. Store the shape of each output too, because the call gives None "
    "for an output that was freed.",
    "In the backward loop, after a Function has given gradients to its inputs, nothing needs the "
    "gradients of its outputs. Set them to None there, unless retain_grad is true.",
]


def check(exam):
    square, mul = exam.get("square"), exam.get("mul")
    p, c = exam.numbers(2, 3)

    exam.part("a graph is freed at once", at="Function.__call__")
    for with_backward in [False, True]:
        with no_cycle_collector():
            x = exam.variable(p)
            a = square(x)
            y, array = square(square(a)), weakref.ref(a.data)
            if with_backward:
                exam.look_at("Variable.backward")
                y.backward()
            del a, y
            if array() is None:
                continue
        if not accepts(x.backward, "retain_grad"):
            exam.not_yet("A graph stays in memory after its last use, and there is no retain_grad.")
        exam.require(
            getattr(x.grad, "creator", None) is None,
            "`x.grad` has a graph of its own, which keeps the first graph in memory. Without "
            "create_graph, the backward pass should record nothing (stage 10).",
        )
        gc.collect()
        exam.require(
            array() is None,
            "A graph is never freed. Does a global list, a class or an input refer to it?",
        )
        exam.fail(
            "After `backward`, a reference cycle keeps the graph in memory. A nested function that "
            "calls itself is one possible cause."
            if with_backward
            else "After `del y`, the graph of y is still in memory, because of a reference cycle. "
            "A Function should refer to its outputs only through `weakref.ref`."
        )

    exam.part("an output that was freed", at="Variable.backward")
    exam.if_raised(
        "NoneType",
        "One of two outputs was freed, so its weak reference gives None. Its gradient should be "
        "zeros. Store the shape of each output in `__call__`.",
    )
    x = exam.variable(p)
    exam.scale(two_outputs(exam, x)[1], c).backward()
    exam.same_grad(x, 3 * c, "the gradient through the output that was kept")

    exam.part("intermediate gradients are released", at="Variable.backward")
    exam.require(accepts(x.backward, "retain_grad"), "`backward` should take `retain_grad=False`.")
    x = exam.variable(p)
    a = square(x)
    y = mul(a, a)
    y.backward()
    exam.require(
        a.grad is None and y.grad is None,
        "After `y.backward()`, `grad` should be None in every Variable that has a creator, and "
        "this includes y. Only Variables without a creator keep their gradients.",
    )
    y.backward()
    exam.same_grad(x, 8 * p**3, "`x.grad` after two passes through the graph of x**4")

    exam.part("retain_grad", at="Variable.backward")
    y.backward(retain_grad=True)
    exam.require(a.grad is not None, "With retain_grad=True, every gradient should be kept.")
    exam.same_grad(a, 2 * p**2, "the gradient of `mul(a, a)` with respect to a")

import numpy as np

from buildtrack.probes import two_outputs

HINTS = [
    "Draw the graph of the lesson's example. Which Functions must be finished before the first "
    "`square` has the whole gradient of its output?",
    "The shortest design: give each Function a serial number when it is called, from "
    "`itertools.count()`. A Function is always called after the Functions that made its inputs.",
    "First collect every Function behind the output, with a list of those that wait and a set of "
    "those that you have seen. Sort them by serial number, largest first. Then run the body of "
    "your old loop once for each.",
]
TOO_EARLY = (
    "A Function ran before its output had its whole gradient. It must wait for every Function that "
    "uses this output. Skipping Functions that were seen before is not enough, and breadth-first "
    "order is not enough. If you sort the Functions, check that you take the largest number first."
)


def check(exam):
    add, mul = exam.get("add"), exam.get("mul")
    p, c = exam.numbers(2, 3)

    exam.part("each Function runs once", at="Variable.backward")
    calls = []
    a = exam.scale(exam.variable(p), c, lambda: calls.append(1))
    add(exam.scale(a, c), exam.scale(a, c)).backward()
    if len(calls) > 1:
        (exam.fail if exam.has("no_grad") else exam.not_yet)(
            f"When a result is used twice, the `backward` of its creator runs {len(calls)} times. "
            "It should run once, after both uses have added their gradients. Choose an order from "
            "the lesson, and remember the Functions that you have found, so that none waits twice."
        )

    exam.part("paths of different lengths", at="Variable.backward")
    for length in [1, 2, 4]:
        for step in [1, -1]:
            x = exam.variable(p)
            b = a = exam.scale(x, c)
            for _ in range(length):
                b = exam.scale(b, 2.0)
            add(*[a, b][::step]).backward()
            what = f"the gradient of `a + b`, where b comes from a in {length} step(s),"
            exam.same_grad(x, c * (1 + 2**length), what, otherwise=TOO_EARLY)

    exam.part("both outputs of a Function", at="Variable.backward")
    x = exam.variable(p)
    u, v = two_outputs(exam, x)
    mul(u, exam.scale(v, c)).backward()
    exam.same_grad(x, 12 * c * p, "the gradient through both outputs", otherwise=TOO_EARLY)

    exam.part("random graphs", at="Variable.backward")
    for _ in range(10):
        x = exam.variable(p)
        nodes, derivatives = [x], [np.ones(3)]  # the derivatives come from forward mode
        for _ in range(15):
            i, j, k = len(nodes) - 1, *exam.rng.integers(len(nodes), size=2)
            i, j = exam.rng.permutation([i, j])
            nodes.append(add(nodes[i], exam.scale(add(nodes[j], nodes[k]), c)))
            derivatives.append(derivatives[i] + c * (derivatives[j] + derivatives[k]))
        nodes[-1].backward()
        exam.same_grad(x, derivatives[-1], "the gradient of a random graph", otherwise=TOO_EARLY)

    # A walk that follows every path would never finish this, and is stopped by the time limit.
    exam.part("60 Functions with 2**60 paths: visit each Function once", at="Variable.backward")
    y = x = exam.variable(p)
    for _ in range(60):
        y = add(y, y)
    y.backward()
    exam.same_grad(x, np.full(3, 2.0**60), "the gradient after 60 doublings")

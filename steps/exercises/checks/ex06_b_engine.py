import numpy as np

HINTS = [
    "__call__ takes the arrays from its inputs, runs forward, and puts the result in a Variable "
    "whose creator is self. Store the inputs, the output and a serial number on self.",
    "backward first collects each Function of the graph once, using a set and a list of pending "
    "Variables. Then it visits the Functions from the newest to the oldest.",
    "For each Function f, pair f.inputs with f.backward(f.output.grad). Set x.grad to gx if it is"
    " None, and otherwise to x.grad + gx.",
]


def check(exam):
    Variable, Add, Mul = map(exam.get, ["Variable", "Add", "Mul"])
    p, q, r = exam.rng.uniform(1.5, 3, size=(3, 4))

    exam.stage("forward")
    exam.get("Function.__call__")
    exam.if_raised(
        TypeError,
        "The operations compute on arrays. Take the `data` out of each Variable.",
        containing="'Variable' and 'Variable'",
    )
    a, b = Variable(p), Variable(q)
    y = Mul()(a, b)
    exam.require(isinstance(y, Variable), "Calling a Function should return a Variable.")
    exam.same(y.data, p * q, "The data of a * b")

    exam.stage("one operation")
    exam.get("Variable.backward")
    y.backward()
    exam.require(a.grad is not None, "No gradient reached a. Does the output store its creator?")
    exam.same([a.grad, b.grad], [q, p], "The pair of gradients of a * b")

    exam.stage("a Variable used twice")
    x = Variable(p)
    Mul()(x, x).backward()
    exam.same(x.grad, 2 * p, "The gradient of x * x", {"One use overwrites the other. Add.": p})

    exam.stage("paths of different lengths")
    exam.if_raised(
        TypeError,
        "A Function ran before its output had a gradient. Check the order.",
        containing="NoneType",
    )
    for step in [1, -1]:
        x = Variable(p)
        a = Mul()(x, x)
        Add()(*[a, Mul()(a, a)][::step]).backward()
        exam.require(
            x.grad is not None and np.allclose(x.grad, 2 * p + 4 * p**3),
            "With a = x * x, the gradient of a + a * a is wrong. Run each backward once, "
            "after those of all the Functions that use its output.",
        )

    exam.stage("a shared gradient")
    a, b = Variable(p), Variable(q)
    Mul()(Add()(Add()(a, b), a), Variable(r)).backward()
    exam.same(
        b.grad,
        r,
        "The gradient of b in ((a + b) + a) * c",
        {"`+=` writes into an array that a and b share.": 2 * r},
    )

    exam.stage("a long chain")
    exam.if_raised(RecursionError, "This graph is too deep for recursion. Use a loop.")
    # The list keeps each link alive, so they are freed one by one. A browser has a small stack.
    chain = [x := Variable(p)]
    for _ in range(1200):
        chain.append(Add()(chain[-1], x))
    chain[-1].backward()
    exam.same(x.grad, np.full(4, 1201.0), "The gradient of x, after it is added 1,200 more times,")


UNTOUCHED = "bd708cd9f259"

HINTS = [
    "For each input, ask how fast the result changes when only that input changes.",
    "a / b is a times 1 / b, and the derivative of 1 / b is -1 / b**2. The graph of relu is two "
    "straight lines. What are their slopes?",
]


def check(exam):
    Node = exam.get("Node")

    def run(name, *values):
        leaves = [Node(value) for value in values]
        y = exam.function(name)(*leaves)
        exam.require(isinstance(y, Node), f"`{name}` should return Node(value, links).")
        exam.require(
            all(
                isinstance(link, tuple | list) and len(link) == 2 and link[0] in leaves
                for link in y.links
            ),
            "A link is a pair: the input Node itself (not its value), and a local derivative.",
        )
        links = [(y, 1.0)] if y in leaves else y.links  # relu may return its input itself
        return y.value, *(sum((s for x, s in links if x is leaf), 0.0) for leaf in leaves)

    a, b = exam.rng.uniform(2, 5, size=2).tolist()
    exam.stage("divide")
    value, for_a, for_b = run("divide", a, b)
    exam.same(value, a / b, "The value of a / b")
    exam.same(for_a, 1 / b, "The local derivative for a", {"a is divided by b, not multiplied.": b})
    exam.same(
        for_b,
        -a / b**2,
        "The local derivative for b",
        {
            "A larger b makes a / b smaller, so this derivative needs a minus.": a / b**2,
            "That is the derivative of 1 / b. Here it is multiplied by a.": -1 / b**2,
        },
    )

    exam.stage("relu")
    value, derivative = run("relu", a)
    exam.same(value, a, "relu of a positive number")
    exam.same(
        derivative, 1.0, "Its local derivative", {"That is the value, not the derivative.": a}
    )
    value, derivative = run("relu", -a)
    exam.same(value, 0.0, "relu of a negative number")
    exam.same(derivative, 0.0, "Its local derivative", {"Below 0, relu is flat.": 1.0})


UNTOUCHED = "d3a6bb965b32"

from dezero import Variable

HINTS = [
    "In y = a + a * a, both a and a * a are one link from y. Which must be visited first?",
    "Give each Node a number that is always larger than the numbers of its inputs.",
    "Set that number in Node.__init__, from a counter or from the inputs' numbers. "
    "Then sort by it, the largest first.",
]


def random_program(x, choices):
    results = [x]
    for i, choice in enumerate(choices):
        earlier, last = results[choice % len(results)], results[-1]
        results.append(earlier * last if i % 4 == 0 else earlier + last)
    return results[-1]


def check(exam):
    Node, backward = exam.get("Node"), exam.function("backward")
    history = exam.function("history")

    exam.stage("order")
    x = Node(2.0)
    a = x * x
    for y in [a + a * a, a * a + a]:
        order = list(history(y))
        exam.require(
            len(order) == len(set(order)) == 4,
            "With a = x * x, the history of a + a * a should contain four Nodes, each once.",
        )
        exam.require(order[0] is y, "The output must come first. Is your order reversed?")
        exam.require(
            order[2] is a,
            "In a + a * a, the Node a is visited before the product that uses it. So it passes "
            "on only a part of its gradient.",
        )

    exam.stage("random programs")
    for _ in range(8):
        value, choices = exam.rng.uniform(0.2, 0.6), exam.rng.integers(100, size=10).tolist()
        x, v = Node(value), Variable(value)
        backward(random_program(x, choices))
        random_program(v, choices).backward()
        exam.same(x.grad, float(v.grad), "The gradient of a random program")

    exam.stage("a long chain")
    exam.if_raised(
        RecursionError, "This graph is deeper than Python's recursion limit. Use a loop."
    )
    chain = [x := Node(1.0)]
    try:
        for _ in range(3000):
            chain.append(chain[-1] + x)
        backward(chain[-1])
        exam.same(x.grad, 3001.0, "The gradient of x, after x is added to it 3,000 times,")
    finally:
        # Python frees a chain recursively, which overflows a browser's stack. Separate the Nodes.
        for node in chain:
            getattr(node, "__dict__", {}).clear()


UNTOUCHED = "b59317b79b53"

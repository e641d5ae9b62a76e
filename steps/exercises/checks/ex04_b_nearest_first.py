from dezero import Variable

HINTS = [
    "In y = a + a * a, both a and a * a are one link from y. Which must go first?",
    "Give each Node a number that is sure to be larger than those of its inputs.",
    "Set that number in Node.__init__, from a counter or from the inputs' numbers, and "
    "sort by it, the largest first.",
]


def tangle(x, choices):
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
            "With a = x * x, the history of a + a * a should hold four Nodes, each once.",
        )
        exam.require(order[0] is y, "The output must come first. Is your order back to front?")
        exam.require(
            order[2] is a,
            "In a + a * a, the Node a takes its turn before the product that uses it, so it hands "
            "on only a part of its gradient.",
        )

    exam.stage("tangles")
    for _ in range(8):
        value, choices = exam.rng.uniform(0.2, 0.6), exam.rng.integers(100, size=10).tolist()
        x, v = Node(value), Variable(value)
        backward(tangle(x, choices))
        tangle(v, choices).backward()
        exam.same(x.grad, float(v.grad), "The gradient of a random program")

    exam.stage("a long chain")
    exam.if_raised(RecursionError, "A graph can be deeper than Python can recurse. Use a loop.")
    y = x = Node(1.0)
    for _ in range(3000):
        y = y + x
    backward(y)
    exam.same(x.grad, 3001.0, "The gradient of x, after it is added 3,000 times more,")


UNTOUCHED = "b59317b79b53"

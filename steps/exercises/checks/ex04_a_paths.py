from dezero import Variable

HINTS = [
    "Draw the graph for n = 1 and n = 2, and count the paths and the links.",
    "If p paths lead from the old y to x, then 2 * p + 1 paths lead from the new y. The "
    "backward pass follows each link once. How many links does one repetition add?",
]


def run(n):
    y = x = Variable(1.0)
    for _ in range(n):
        y = y * x + y
    return y


def paths_from(y):
    return sum(map(paths_from, y.creator.inputs)) if y.creator else 1


def links_behind(y):
    found, pending = set(), [y]
    while pending:
        f = pending.pop().creator
        if f and f not in found:
            found.add(f)
            pending += f.inputs
    return sum(len(f.inputs) for f in found)


def check(exam):
    def inputs():
        return (int(exam.rng.integers(1, 11)),)

    exam.predict(
        "paths",
        lambda n: paths_from(run(n)),
        inputs,
        {
            "Each repetition also adds a direct path from the product to x.": lambda n: 2**n,
            "Each repetition uses the old y twice, not three times.": lambda n: 3**n,
        },
    )
    exam.predict(
        "links_followed",
        lambda n: links_behind(run(n)),
        inputs,
        {
            "Your formula counts operations. Each operation has two links.": lambda n: 2 * n,
            "The addition also has a link to the product.": lambda n: 3 * n,
        },
    )


UNTOUCHED = "45b8afd2a7eb"
